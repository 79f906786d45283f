//! Where participants join.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use gridwitness_sim_core::Duration;
use gridwitness_sim_core::diagnostic::suggest;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::link::{Lines, malformed, wall_clock};
use super::{Cause, Hello, Link, Lost, PROTOCOL};

const HELLO_LIMIT: usize = 4096;
/// The pause after a failed `accept`, which would fail again at once if descriptors have run out.
const ACCEPT_PAUSE: std::time::Duration = std::time::Duration::from_millis(10);

/// A participant that a run needs, and its limits.
#[derive(Clone, Debug)]
pub struct Awaited {
    /// What it calls itself.
    pub name: String,
    /// What it is to do.
    pub role: String,
    /// The wall-clock time that it has to join.
    pub join_timeout: Duration,
    /// The wall-clock time that it has for each frame.
    pub timeout: Duration,
    /// The most bytes in a frame of its own.
    pub frame_limit: usize,
}

/// A port on loopback, which the runs of one command take turns at.
#[derive(Clone, Debug)]
pub struct Acceptor {
    socket: Arc<Mutex<Socket>>,
    address: SocketAddr,
}

#[derive(Debug)]
struct Socket {
    listener: TcpListener,
    runtime: Arc<Runtime>,
    lost: Option<Lost>,
}

impl Acceptor {
    /// Listens on `port` of 127.0.0.1, or on any if that is zero.
    pub fn open(port: u16) -> io::Result<Self> {
        let runtime = Arc::new(Builder::new_current_thread().enable_all().build()?);
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)));
        let listener = listener.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on 127.0.0.1:{port}: {error}"))
        })?;
        let address = listener.local_addr()?;
        Ok(Self { socket: Arc::new(Mutex::new(Socket { listener, runtime, lost: None })), address })
    }

    /// Where participants connect.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Waits until no other run has the participants. That time counts against no timeout.
    pub fn turn(&self) -> Turn {
        Turn(Arc::clone(&self.socket).blocking_lock_owned())
    }
}

/// One run's hold on the [`Acceptor`].
#[derive(Debug)]
pub struct Turn(OwnedMutexGuard<Socket>);

impl Turn {
    /// Waits for all of `awaited`, and gives them in that order, however they came.
    pub fn admit(&mut self, awaited: &[Awaited]) -> Result<Vec<(Hello, Link)>, Lost> {
        let Socket { listener, runtime, lost } = &*self.0;
        lost.clone().map_or(Ok(()), Err)?;
        let mut connections = Vec::from_iter(awaited.iter().map(|_| None));
        let filled = runtime.block_on(fill(listener, awaited, &mut connections));
        let joined = connections.into_iter().zip(awaited).filter_map(|(connection, terms)| {
            let (hello, lines) = connection?;
            Some((hello, Link { lines, terms: terms.clone(), runtime: Arc::clone(runtime) }))
        });
        match filled {
            Ok(()) => Ok(joined.collect()),
            Err(lost) => {
                joined.for_each(|(_, mut link)| link.close_with_error(&lost.to_string()));
                Err(lost)
            }
        }
    }

    /// Makes every later run fail at once, where each would wait out its own timeout.
    pub fn close(&mut self, lost: &Lost) {
        self.0.lost = Some(lost.clone());
    }
}

type Connection = Option<(Hello, Lines)>;

/// The part of a `hello` that every version has.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum HelloFrame {
    Hello {
        name: String,
        #[serde(default)]
        protocol: Value,
        #[serde(flatten)]
        rest: Map<String, Value>,
    },
}

async fn fill(
    listener: &TcpListener,
    awaited: &[Awaited],
    connections: &mut [Connection],
) -> Result<(), Lost> {
    // Each connection is read on its own, so that a silent one holds up nobody.
    let (start, mut greetings, mut refused) = (Instant::now(), JoinSet::new(), String::new());
    loop {
        let missing =
            awaited.iter().zip(&*connections).filter(|(_, connection)| connection.is_none());
        let Some((first, _)) = missing.min_by_key(|(terms, _)| terms.join_timeout) else {
            return Ok(());
        };
        tokio::select! {
            () = sleep_until(start + wall_clock(first.join_timeout)) => {
                let detail = format!("did not join within {}{refused}", first.join_timeout);
                return Err(Lost::new(&first.name, Cause::Absent, detail));
            }
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(greetings.spawn(greet(stream))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            },
            Some(Ok((mut lines, greeting))) = greetings.join_next() => {
                match greeting.and_then(|greeting| place(greeting, awaited, connections)) {
                    Ok((position, Ok(hello))) => connections[position] = Some((hello, lines)),
                    Ok((position, Err(detail))) => {
                        let lost = Lost::new(&awaited[position].name, Cause::Invalid, detail);
                        lines.close_with_error(&lost.to_string()).await;
                        return Err(lost);
                    }
                    Err(detail) => {
                        lines.close_with_error(&format!("this connection {detail}")).await;
                        refused = format!("; a connection was refused, since it {detail}");
                    }
                }
            }
        }
    }
}

async fn greet(stream: TcpStream) -> (Lines, Result<HelloFrame, String>) {
    let mut lines = Lines::new(stream);
    let greeting = lines.read(HELLO_LIMIT).await.map_err(|(_, detail)| detail).and_then(|()| {
        // Some languages' writers begin every stream with a byte order mark.
        let line = lines.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&lines.line);
        serde_json::from_slice(line).map_err(|error| malformed(line, &error))
    });
    (lines, greeting)
}

/// Who among the `awaited` sent `greeting`, and whether its terms will do. Fails if it is none.
fn place(
    HelloFrame::Hello { name, protocol, rest }: HelloFrame,
    awaited: &[Awaited],
    connections: &[Connection],
) -> Result<(usize, Result<Hello, String>), String> {
    let Some(position) = awaited.iter().position(|terms| terms.name == name) else {
        let nearest = suggest(&name, awaited.iter().map(|terms| &terms.name));
        return Err(format!("gave the unknown name `{name}`; {nearest}"));
    };
    if connections[position].is_some() {
        return Err(format!("gave the name `{name}`, which has joined already"));
    }
    let role = &awaited[position].role;
    let hello = match Hello::deserialize(Value::Object(rest)) {
        _ if protocol != PROTOCOL => {
            Err(format!("speaks protocol {protocol}, but this is protocol {PROTOCOL}"))
        }
        Ok(Hello { role: Some(own), .. }) if own != *role => {
            Err(format!("joined as `{own}`, but its role in the scenario is `{role}`"))
        }
        hello => hello.map_err(|error| format!("sent an invalid `hello`: {error}")),
    };
    Ok((position, hello))
}
