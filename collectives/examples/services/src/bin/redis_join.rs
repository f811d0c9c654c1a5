//! Ranks that find each other through a Redis server, by way of [`Store`].
//!
//! ```text
//! for rank in 0 1 2; do redis_join redis://localhost my-job $rank 3 & done
//! ```

use std::error::Error;
use std::io;
use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Builder, Store};
use redis::{Client, Commands, Connection, RedisResult};

/// A rank that is killed while it joins leaves its key behind, so keys expire.
const KEY_SECONDS: u64 = 3600;
/// rcoll checks its deadline between commands, so none may hang.
const COMMAND_TIME: Duration = Duration::from_secs(10);

struct Redis {
    client: Client,
    /// Keeps apart the groups that share a server.
    job: String,
    connection: std::sync::Mutex<Option<Connection>>,
}

impl Redis {
    /// Runs `command` on the job's `key`. After an error, the next command connects anew.
    fn run<T>(
        &self,
        key: &str,
        command: impl FnOnce(&mut Connection, String) -> RedisResult<T>,
    ) -> io::Result<T> {
        let mut kept = self.connection.lock().unwrap();
        let outcome = kept.take().map_or_else(|| self.connect(), Ok).and_then(|mut connection| {
            let value = command(&mut connection, format!("{}:{key}", self.job))?;
            *kept = Some(connection);
            Ok(value)
        });
        // The kind tells rcoll to try again, since the server may still be starting.
        outcome.map_err(|error| match error.is_io_error() {
            true => io::Error::new(io::ErrorKind::ConnectionRefused, error),
            false => io::Error::other(error),
        })
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(COMMAND_TIME)?;
        connection.set_read_timeout(Some(COMMAND_TIME))?;
        Ok(connection)
    }
}

impl Store for Redis {
    fn set(&self, key: &str, value: &[u8]) -> io::Result<()> {
        self.run(key, |redis, key| redis.set_ex(key, value, KEY_SECONDS))
    }

    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        self.run(key, |redis, key| redis.get(key))
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        self.run(key, |redis, key| redis.del(key))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, job, rank, size] = &arguments[..] else {
        return Err("usage: redis_join REDIS_URL JOB RANK SIZE".into());
    };
    let store =
        Redis { client: Client::open(url.as_str())?, job: job.clone(), connection: None.into() };
    let world = Builder::from_env().rank(rank.parse()?).size(size.parse()?).store(store).join()?;

    let sum = world.allreduce_one(world.rank() as u64 + 1, Sum)?;
    println!("rank {} of {}: the sum is {sum}", world.rank(), world.size());
    Ok(world.close()?)
}
