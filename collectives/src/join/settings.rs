//! Every setting, from its text to its value. The environment and the builder both come here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rcoll_core::log::{self, LevelFilter};
use rcoll_core::runtime::{Hook, Options};
use rcoll_core::{Error, Rank, Result};
use rcoll_transports::handshake::Secret;
use rcoll_transports::rendezvous::{MAX_RANKS, Target};
use rcoll_transports::sys::cpu::{self, CpuSet};
use rcoll_transports::{endpoint, net};

use super::Builder;
use super::grow::Lineage;
use super::url::Url;
use crate::select::Tuning;

const JOIN_TIMEOUT: Duration = Duration::from_secs(300);
/// A deadline that suits calls may be too short for processes to start in.
const LEAST_IMPLIED_JOIN_TIMEOUT: Duration = Duration::from_secs(10);
/// Stands for no deadline, and can still be added to any `Instant`.
pub(super) const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Settings as they were given, by the names of their variables.
#[derive(Clone, Default)]
pub(super) struct Texts(BTreeMap<String, OsString>);

impl Texts {
    pub fn from_env() -> Texts {
        let ours = std::env::vars_os().filter_map(|(name, text)| {
            Some((name.into_string().ok().filter(|name| name.starts_with("RCOLL_"))?, text))
        });
        Texts(ours.collect())
    }

    pub fn set(&mut self, name: &str, text: impl Into<OsString>) {
        self.0.insert(name.into(), text.into());
    }

    /// A setting that is empty counts as absent, as it does for a shell's `${name:-default}`.
    pub fn text(&self, name: &str) -> Option<String> {
        let text = self.0.get(name)?.to_string_lossy();
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(name).filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// `parse` says what it expected when it fails.
    fn get<T, E: Display>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let parse = |text: String| parse(&text).map_err(|why| Error::setting(name, text, why));
        self.text(name).map(parse).transpose()
    }
}

/// What a rank joins with.
#[derive(Clone)]
pub(super) struct Settings {
    pub rank: Option<Rank>,
    pub size: Option<usize>,
    pub rendezvous: Option<Url>,
    /// The lobbies of a running group to join.
    pub members: Option<Vec<Target>>,
    /// Whether the launcher has started this process in place of one that failed.
    pub is_restart: bool,
    pub lineage: Lineage,
    pub endpoint: endpoint::Settings,
    pub tuning: Tuning,
    pub join_timeout: Duration,
    pub silence: Option<Duration>,
    pub options: Options,
    pub log: LevelFilter,
    pub trace: Option<PathBuf>,
}

impl Settings {
    pub fn parse(Builder { texts, yield_hook, backend, .. }: &Builder) -> Result<Settings> {
        let algo = texts.text("RCOLL_ALGO");
        let reproducible = texts.get("RCOLL_REPRODUCIBLE", switch)?.unwrap_or(false);
        let tables = texts.path("RCOLL_TUNING").map(|path| Tuning::from_file(&path));
        let tables = tables.transpose()?.unwrap_or_default();
        let tables_digest = tables.digest();
        let tuning = match &algo {
            Some(algo) => tables.forcing(algo)?,
            None => tables,
        };
        let terms = [
            ("RCOLL_TUNING", format!("tables {tables_digest:016x}")),
            ("RCOLL_ALGO", algo.unwrap_or("unset".into()).replace(' ', "")),
            ("RCOLL_REPRODUCIBLE", u8::from(reproducible).to_string()),
        ];
        let timeout = texts.get("RCOLL_TIMEOUT", deadline)?.filter(|&timeout| timeout < CENTURY);
        let implied =
            timeout.map_or(JOIN_TIMEOUT, |timeout| timeout.max(LEAST_IMPLIED_JOIN_TIMEOUT));
        Ok(Settings {
            rank: texts.get("RCOLL_RANK", |text| number(text, 0, MAX_RANKS - 1))?,
            size: texts.get("RCOLL_SIZE", |text| number(text, 1, MAX_RANKS))?,
            rendezvous: texts.get("RCOLL_RENDEZVOUS", Url::from_str)?,
            members: texts.get("RCOLL_MEMBERS", |list| {
                list.split(',').map(|one| one.trim().parse()).collect::<Result<_, String>>()
            })?,
            is_restart: texts.text("RCOLL_RESTART").is_some(),
            lineage: Lineage { has_own_backend: backend.is_some(), ..Lineage::default() },
            endpoint: endpoint::Settings {
                transport: texts.get("RCOLL_TRANSPORT", str::parse)?.unwrap_or_default(),
                net: net::Settings {
                    iface: texts.get("RCOLL_IFACE", str::parse)?,
                    bind: texts.get("RCOLL_BIND", ip)?,
                    advertise: texts.get("RCOLL_ADVERTISE", str::parse)?,
                    ports: texts.get("RCOLL_PORTS", str::parse)?,
                    tls: tls(texts)?,
                },
                host: texts.text("RCOLL_HOST"),
                token: texts.text("RCOLL_TOKEN").map(|token| Secret::from_token(&token)),
                terms: terms.map(|(name, value)| (name.into(), value)).into(),
            },
            tuning: tuning.reproducible(reproducible),
            join_timeout: texts.get("RCOLL_JOIN_TIMEOUT", deadline)?.unwrap_or(implied),
            silence: texts.get("RCOLL_SILENCE", deadline)?,
            options: Options {
                timeout,
                spin: texts.get("RCOLL_SPIN", duration)?,
                yield_hook: yield_hook.clone(),
                on_thread_start: texts.get("RCOLL_CPUS", str::parse)?.map(move_to),
                counters: texts.get("RCOLL_COUNTERS", switch)?.unwrap_or(false),
                ..Options::default()
            },
            log: texts.get("RCOLL_LOG", level)?.unwrap_or(LevelFilter::OFF),
            trace: texts.path("RCOLL_TRACE"),
        })
    }
}

/// A thread inherits its rank's binding, and would compete with the rank for that one core.
fn move_to(cpus: CpuSet) -> Hook {
    Arc::new(move || {
        if let Err(error) = cpu::set_affinity(&cpus) {
            log::warn!("a thread cannot move to RCOLL_CPUS={cpus}: {error}");
        }
    })
}

fn number(text: &str, least: usize, most: usize) -> Result<usize, String> {
    let number = text.parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or(format!("expected a whole number from {least} to {most}"))
}

fn switch(text: &str) -> Result<bool, &'static str> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Ok(true),
        "0" | "false" | "off" | "no" => Ok(false),
        _ => Err("expected 1, true, on or yes, or else 0, false, off or no"),
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).map(|duration| duration.min(CENTURY));
    duration.map_err(|_| "expected a time with its unit, such as 50us or 2ms")
}

fn deadline(text: &str) -> Result<Duration, &'static str> {
    let deadline =
        if text.eq_ignore_ascii_case("none") { Some(CENTURY) } else { duration(text).ok() };
    let deadline = deadline.filter(|deadline| !deadline.is_zero());
    deadline.ok_or("expected a time above zero with its unit, such as 500ms, 30s or 5m, or `none`")
}

fn ip(text: &str) -> Result<IpAddr, &'static str> {
    let ip = text.trim_start_matches('[').trim_end_matches(']').parse();
    ip.map_err(|_| "expected an IP address with no port, such as 10.0.0.7, 0.0.0.0 or ::")
}

fn level(text: &str) -> Result<LevelFilter, &'static str> {
    let named = Some(text).filter(|text| text.starts_with(char::is_alphabetic));
    let level = named.and_then(|text| text.parse().ok());
    level.ok_or("expected one of off, error, warn, info, debug, trace")
}

fn tls(texts: &Texts) -> Result<Option<net::Tls>> {
    const NAMES: [&str; 3] = ["RCOLL_TLS_CA", "RCOLL_TLS_CERT", "RCOLL_TLS_KEY"];
    if NAMES.iter().all(|name| texts.path(name).is_none()) {
        return Ok(None);
    }
    let [authority, chain, key] = NAMES.map(|name| {
        let all = || Error::setting(name, "", format!("TLS needs all of {}", NAMES.join(", ")));
        let path = texts.path(name).ok_or_else(all)?;
        // Someone who put a key here in place of its path must not find it in a log.
        let is_pem = path.to_string_lossy().contains("-----BEGIN");
        let shown = if is_pem { "-----BEGIN…".into() } else { path.display().to_string() };
        fs::read(&path).map_err(|error| {
            Error::setting(name, shown, format!("expected the path of a PEM file ({error})"))
        })
    });
    net::Tls::from_pem(&authority?, &chain?, &key?).map(Some)
}
