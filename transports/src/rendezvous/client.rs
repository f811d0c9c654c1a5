//! A rank's side of a TCP rendezvous.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::str::FromStr;
use std::time::{Duration, Instant};

use rcoll_core::{Error, Result, log};

use super::wire::{self, Reply, Request};
use super::{MAX_OFFER, Member, Rendezvous, Server, timed_out};
use crate::handshake::{self, Claim, Secret};
use crate::net::{self, Stream, Tls};

/// How long a server may take over the handshake, or over saying who is missing.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// How long rank 0 waits for an earlier server to let go of the port.
const PORT_TIME: Duration = Duration::from_secs(2);

/// A host and a port. A name is looked up anew for each try, since it may not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    host: String,
    port: u16,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        let parts = text.rsplit_once(':').and_then(|(host, port)| {
            let host = match host.strip_prefix('[') {
                Some(rest) => rest.strip_suffix(']')?,
                None => Some(host).filter(|host| !host.contains([':', '/', ',', ' ']))?,
            };
            let port = port.parse().ok().filter(|&port| port != 0 && !host.is_empty())?;
            Some(Target { host: host.into(), port })
        });
        parts.ok_or("expected HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535".into())
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Target {
        Target { host: address.ip().to_string(), port: address.port() }
    }
}

impl Target {
    /// Where a server for this target may listen, best first.
    ///
    /// A name may stand for 127.0.1.1 here and for something else on other hosts, and an address
    /// may belong to a proxy. Both take all interfaces. Loopback never widens to that.
    fn bindings(&self) -> Vec<IpAddr> {
        let everywhere = [Ipv6Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into()];
        match self.host.parse::<IpAddr>() {
            Ok(ip) if ip.to_canonical().is_loopback() => vec![ip],
            Ok(ip) => [ip].into_iter().chain(everywhere).collect(),
            Err(_) if self.host.eq_ignore_ascii_case("localhost") => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            Err(_) => everywhere.into(),
        }
    }
}

/// Meets the other ranks at a [`Server`].
pub struct Client {
    member: Member,
    targets: Vec<Target>,
    secret: Secret,
    tls: Option<Tls>,
    /// Whether the server may not have started yet.
    patient: bool,
    line: Option<Line>,
    reached: Option<SocketAddr>,
    server: Option<Server>,
}

impl Client {
    /// For a server that a launcher runs already, and that is at one of `targets`.
    pub fn of_launcher(member: Member, targets: Vec<Target>, secret: Secret) -> Client {
        Client {
            member,
            targets,
            secret,
            tls: None,
            patient: false,
            line: None,
            reached: None,
            server: None,
        }
    }

    /// For single calls, to any server.
    pub(super) fn caller(member: Member, secret: Secret, tls: Option<Tls>) -> Client {
        Client { tls, ..Client::of_launcher(member, Vec::new(), secret) }
    }

    /// For a server that rank 0 runs. On rank 0, this starts it.
    pub fn of_rank_zero(
        member: Member,
        target: Target,
        secret: Secret,
        net: &net::Settings,
    ) -> Result<Client> {
        let server =
            (member.rank == 0).then(|| serve(&member, &target, &secret, net)).transpose()?;
        let target = server.as_ref().map_or(target, |server| {
            let mut address = server.address();
            if address.ip().is_unspecified() {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            address.into()
        });
        let (targets, tls) = (vec![target], net.tls.clone());
        Ok(Client {
            member,
            targets,
            secret,
            tls,
            patient: true,
            line: None,
            reached: None,
            server,
        })
    }

    /// The first round, which starts over whenever the server is not there or goes away. Behind a
    /// proxy these look the same.
    fn arrive(&mut self, request: &Request, deadline: Instant) -> Result<Reply> {
        let since = Instant::now();
        let (mut trouble, mut missing) = (String::new(), None);
        loop {
            let mut may_change = self.patient;
            for target in &self.targets {
                let asked = self.call(target, since, deadline).and_then(|mut line| {
                    let reply = line.ask(request, deadline)?;
                    Ok((line, reply))
                });
                match asked {
                    Ok((_, Reply::Missing(ranks))) if self.patient => missing = Some(ranks),
                    Ok((line, reply)) => {
                        (self.reached, self.line) = (Some(line.address), Some(line));
                        return Ok(reply);
                    }
                    Err(error) => {
                        let news = format!("the rendezvous at {target}: {error}");
                        if news != trouble {
                            log::debug!("{news}");
                        }
                        trouble = news;
                        if is_lasting(&error) {
                            return Err(Error::Join(trouble));
                        }
                        may_change |= !is_absence(&error);
                    }
                }
            }
            if !may_change {
                return Err(Error::Join(format!(
                    "the launcher is gone or out of reach: {trouble}"
                )));
            }
            if !self.member.pause(since, deadline)? {
                return Err(timed_out(missing.unwrap_or_else(|| match self.patient {
                    true => format!("rank 0 never came ({trouble})"),
                    false => trouble,
                })));
            }
        }
    }

    pub(super) fn call(
        &self,
        target: &Target,
        since: Instant,
        deadline: Instant,
    ) -> io::Result<Line> {
        // Short at first, so that an address that swallows packets does not hold up the next.
        let patience = since.elapsed().min(deadline.saturating_duration_since(Instant::now()));
        let patience = patience.clamp(Duration::from_millis(500), ANSWER_TIME);
        let mut outcome = Err(ErrorKind::AddrNotAvailable.into());
        for address in (target.host.as_str(), target.port).to_socket_addrs()? {
            outcome = TcpStream::connect_timeout(&address, patience).map_err(net::explain);
            match &outcome {
                // Calling a free local port can connect a socket to itself.
                Ok(socket) if socket.local_addr()? == address => {
                    outcome = Err(ErrorKind::ConnectionRefused.into());
                }
                Ok(_) => break,
                Err(_) => {}
            }
        }
        let socket = outcome?;
        socket.set_nodelay(true)?;
        let mut line = Line {
            address: socket.peer_addr()?,
            stream: Stream::caller(socket, self.tls.as_ref())?,
            member: self.member.clone(),
            until: (Instant::now() + ANSWER_TIME).min(deadline.max(Instant::now() + patience)),
            inbox: Vec::new(),
        };
        let secret = line.in_time(|stream| stream.secure(&self.secret))?;
        let claim = Claim { purpose: wire::PURPOSE, from: self.member.rank as u32, to: 0 };
        handshake::call(&mut line, claim, &secret)?;
        Ok(line)
    }
}

impl Rendezvous for Client {
    fn exchange(&mut self, offer: &[u8], last: bool, deadline: Instant) -> Result<Vec<Vec<u8>>> {
        let request = Request::Offer { size: self.member.size, last, offer: offer.into() };
        let reply = match &mut self.line {
            None => self.arrive(&request, deadline)?,
            Some(line) => line.ask(&request, deadline).map_err(|error| {
                let server = if self.patient { "rank 0" } else { "the launcher" };
                Error::Join(format!("lost {server} during start-up: {error}"))
            })?,
        };
        if last {
            (self.line, self.server) = (None, None);
        }
        match reply {
            Reply::Offers(offers) if offers.len() == self.member.size => Ok(offers),
            Reply::Offers(_) | Reply::Invited(_) | Reply::Lobbies(_) => {
                Err(Error::Join("the rendezvous sent a broken list".into()))
            }
            Reply::Failed(reason) => Err(Error::Join(reason)),
            Reply::Missing(ranks) if Instant::now() >= deadline => Err(timed_out(ranks)),
            Reply::Missing(ranks) => Err(Error::Join(format!("the others gave up: {ranks}"))),
        }
    }

    fn address(&self) -> Option<SocketAddr> {
        self.reached
    }
}

fn serve(member: &Member, target: &Target, secret: &Secret, net: &net::Settings) -> Result<Server> {
    let since = Instant::now();
    let mut bindings =
        net.bind.map_or_else(|| target.bindings(), |ip| vec![ip]).into_iter().peekable();
    let mut ip = bindings.next().expect("there is always a binding");
    loop {
        let address = SocketAddr::new(ip, target.port);
        let error = match Server::bind_tls(address, member.size, secret.clone(), net.tls.clone()) {
            Ok(server) => return Ok(server),
            Err(error) => net::explain(error),
        };
        let failure = format!("rank 0 cannot serve the rendezvous on {address}: {error}");
        if error.kind() != ErrorKind::AddrInUse {
            ip = bindings.next().ok_or(Error::Join(failure))?;
        } else if !member.pause(since, since + PORT_TIME)? {
            return Err(Error::Join(format!("{failure}. Is another rank 0 running?")));
        }
    }
}

/// Whether trying again would give the same: the other end is not this job's server.
pub(super) fn is_lasting(error: &io::Error) -> bool {
    use ErrorKind::{InvalidData, PermissionDenied, Unsupported};
    matches!(error.kind(), InvalidData | PermissionDenied | Unsupported)
}

/// Whether nobody is at the address, as opposed to a server that is slow or overrun.
fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionReset, TimedOut, UnexpectedEof};
    !matches!(error.kind(), BrokenPipe | ConnectionReset | TimedOut | UnexpectedEof)
}

/// A connection whose every read and write ends by `until`, however many signals arrive.
pub(super) struct Line {
    stream: Stream,
    pub address: SocketAddr,
    member: Member,
    until: Instant,
    inbox: Vec<u8>,
}

impl Line {
    /// Sends `request` and waits for the reply. At `deadline` it asks who is missing instead.
    fn ask(&mut self, request: &Request, deadline: Instant) -> io::Result<Reply> {
        match self.request(request, deadline) {
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                self.say(&Request::GiveUp)?;
                self.listen()
            }
            reply => reply,
        }
    }

    /// Sends `request` and waits for the reply, until `deadline`.
    pub fn request(&mut self, request: &Request, deadline: Instant) -> io::Result<Reply> {
        self.say(request)?;
        self.until = deadline;
        self.listen()
    }

    /// Lets replies be as long as the offers of `size` ranks.
    pub fn expect_offers(&mut self, size: usize) {
        self.member.size = size;
    }

    fn say(&mut self, request: &Request) -> io::Result<()> {
        self.until = Instant::now() + ANSWER_TIME;
        self.write_all(&wire::encode(request))
    }

    fn listen(&mut self) -> io::Result<Reply> {
        let limit = self.member.size.saturating_mul(MAX_OFFER + 32);
        let mut chunk = [0; 16 << 10];
        loop {
            if let Some(reply) = wire::take(&mut self.inbox, limit)? {
                return Ok(reply);
            }
            let count = self.read(&mut chunk)?;
            self.inbox.extend_from_slice(&chunk[..count]);
        }
    }

    fn in_time<T>(&mut self, mut act: impl FnMut(&mut Stream) -> io::Result<T>) -> io::Result<T> {
        loop {
            self.member.check_cancelled().map_err(io::Error::other)?;
            let left = self.until.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(io::Error::new(ErrorKind::TimedOut, "no answer"));
            }
            let slice = Some(left.min(Member::LONGEST_PAUSE));
            self.stream.socket().set_read_timeout(slice)?;
            self.stream.socket().set_write_timeout(slice)?;
            match act(&mut self.stream) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                outcome => return outcome,
            }
        }
    }
}

impl Read for Line {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.in_time(|stream| stream.read(buffer))? {
            0 => Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection was closed")),
            count => Ok(count),
        }
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.in_time(|stream| stream.write(bytes))?;
        self.flush()?;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.in_time(Stream::flush)
    }
}
