//! An HTTP service whose replicas each count their own hits, and add them up on request.
//!
//! ```text
//! export RCOLL_SIZE=3 RCOLL_RENDEZVOUS=file:///tmp/hit-counter
//! RCOLL_RANK=0 hit_counter 127.0.0.1:8000 &
//! RCOLL_RANK=1 hit_counter 127.0.0.1:8001 &
//! RCOLL_RANK=2 hit_counter 127.0.0.1:8002 &
//! curl -X POST localhost:8000/hits/home localhost:8001/hits/home
//! curl localhost:8002/hits/home        # 2
//! ```
//!
//! The replica that gets a `GET` invites the others to a lane of that request's own. Requests thus
//! need no common order, and one that fails leaves the rest alone.

use std::collections::HashMap;
use std::convert::Infallible;
use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use rcoll::op::Sum;
use rcoll::{Any, Builder, Communicator, Request, call};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

/// The tag of an invitation. Its text is the lane's key, a space, and the page.
const INVITATION: u32 = 0;
const LONGEST_PAGE: usize = 200;
const DEADLINE: Duration = Duration::from_secs(30);

struct Replica {
    world: Communicator,
    hits: Mutex<HashMap<String, u64>>,
    requests: AtomicU64,
}

impl Replica {
    /// Asks all replicas. There is no `await` in here, so a client that hangs up cannot stop it
    /// halfway, and a request that is dropped still does its part for the others.
    fn start_total(&self, page: &str) -> rcoll::Result<Request<[u64; 1]>> {
        let number = self.requests.fetch_add(1, Ordering::Relaxed);
        let key = format!("{}-{number}", self.world.rank());
        for peer in (0..self.world.size()).filter(|&peer| peer != self.world.rank()) {
            self.world.start(call::send(format!("{key} {page}").into_bytes(), peer, INVITATION))?;
        }
        self.contribute(&key, page)
    }

    fn contribute(&self, key: &str, page: &str) -> rcoll::Result<Request<[u64; 1]>> {
        let mine = self.hits.lock().unwrap().get(page).copied().unwrap_or(0);
        Ok(self.world.lane(key)?.start(call::allreduce_in_place([mine], Sum).timeout(DEADLINE))?)
    }

    async fn accept_invitations(&self) -> rcoll::Result<Infallible> {
        loop {
            let receive = call::receive(vec![0u8; LONGEST_PAGE + 64], Any, INVITATION);
            let (text, status) = self.world.start(receive)?.await?;
            if let Some((key, page)) =
                String::from_utf8_lossy(&text[..status.count]).split_once(' ')
                && let Err(error) = self.contribute(key, page)
            {
                eprintln!("request {key}: {error}");
            }
        }
    }
}

type Answer = Result<String, (StatusCode, String)>;

async fn hit(State(replica): State<Arc<Replica>>, Path(page): Path<String>) -> Answer {
    *replica.hits.lock().unwrap().entry(checked(page)?).or_default() += 1;
    Ok(String::new())
}

async fn total(State(replica): State<Arc<Replica>>, Path(page): Path<String>) -> Answer {
    let page = checked(page)?;
    let sum = async { Ok::<_, rcoll::Error>(replica.start_total(&page)?.await?) };
    let [sum] =
        sum.await.map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")))?;
    Ok(format!("{sum}\n"))
}

fn checked(page: String) -> Answer {
    match page.len() {
        ..=LONGEST_PAGE => Ok(page),
        _ => Err((StatusCode::URI_TOO_LONG, format!("a page has at most {LONGEST_PAGE} bytes\n"))),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args().nth(1).ok_or("usage: hit_counter ADDRESS:PORT")?;
    let listener = TcpListener::bind(address).await?;
    let world = Builder::from_env().join_async().await?;
    let mut terminate = signal(SignalKind::terminate())?;
    println!("replica {} of {} serves {}", world.rank(), world.size(), listener.local_addr()?);

    let replica =
        Replica { world: world.clone(), hits: Mutex::default(), requests: AtomicU64::new(0) };
    let replica = Arc::new(replica);
    let routes = Router::new().route("/hits/{page}", get(total).post(hit));
    let server = axum::serve(listener, routes.with_state(Arc::clone(&replica)));
    // Once a replica is missed the others stop too, for their supervisor to start a new group.
    let stop = async move {
        tokio::select! {
            _ = replica.accept_invitations() => {}
            _ = terminate.recv() => {}
        }
    };
    server.with_graceful_shutdown(stop).await?;
    Ok(world.health()?)
}
