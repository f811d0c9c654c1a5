//! A table of rules, and its TOML format. `docs/tuning.md` describes that for users.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::{Range, RangeInclusive};

use rcoll_core::signature::Collective;
use rcoll_core::transport::LinkKind;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::algorithms::{Call, Recipe, family, parse_bytes, parse_collective};

const FORMAT: i64 = 1;

/// Rules, of which the first that fits a call decides it.
#[derive(Debug)]
pub(super) struct Table {
    pub name: String,
    /// How its rules were found.
    pub basis: Option<String>,
    /// By family of collectives, and within one as written.
    rules: Vec<Rule>,
}

#[derive(Debug)]
struct Rule {
    collective: Collective,
    when: Conditions,
    /// By rising size.
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    from: usize,
    recipe: Recipe,
    line: usize,
}

#[derive(Debug, Hash)]
struct Conditions {
    ranks: Option<Counts>,
    hosts: Option<Counts>,
    ranks_per_host: Option<Counts>,
    cpus: Option<Counts>,
    link: Option<Link>,
    crowded: Option<bool>,
    commutative: Option<bool>,
    widens: Option<bool>,
}

impl Table {
    /// The error names the line.
    pub fn parse(name: &str, text: &str) -> Result<Table, String> {
        let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
        let line = |span: Range<usize>| 1 + breaks.partition_point(|&at| at < span.start);
        let at = |span, why: &str| format!("line {}: {why}", line(span));
        let file: TableText = toml::from_str(text)
            .map_err(|error| at(error.span().unwrap_or_default(), error.message()))?;

        let mut rules = Vec::new();
        for rule in file.rule {
            let RuleText {
                ranks,
                hosts,
                ranks_per_host,
                cpus,
                link,
                crowded,
                commutative,
                widens,
                ..
            } = rule;
            let collective = parse_collective(rule.collective.get_ref())
                .map_err(|why| at(rule.collective.span(), &why))?;
            let mut entries = BTreeMap::new();
            for (size, recipe) in rule.from {
                let here = |why: String| at(recipe.span(), &why);
                let from = parse_bytes(&size).map_err(here)?;
                let parsed = Recipe::parse(collective, recipe.get_ref()).map_err(here)?;
                let entry = Entry { from, recipe: parsed, line: line(recipe.span()) };
                if entries.insert(from, entry).is_some() {
                    return Err(here(format!("the rule has two entries from {from} bytes")));
                }
            }
            let when = Conditions {
                ranks,
                hosts,
                ranks_per_host,
                cpus,
                link,
                crowded,
                commutative,
                widens,
            };
            rules.push(Rule { collective, when, entries: entries.into_values().collect() });
        }
        rules.sort_by_key(|rule| family(rule.collective));
        Ok(Table { name: name.into(), basis: file.basis, rules })
    }

    /// The first recipe that is meant for `call` and can run it, and its line.
    pub fn look_up(&self, call: &Call) -> Option<(&Recipe, usize)> {
        self.rules_for(call)
            .filter_map(|rule| rule.entries.iter().rfind(|entry| entry.from <= call.bytes))
            .find(|entry| entry.recipe.obstacle(call).is_none())
            .map(|entry| (&entry.recipe, entry.line))
    }

    /// The sizes at which the answer for such a call may change.
    pub fn thresholds(&self, call: &Call) -> impl Iterator<Item = usize> {
        self.rules_for(call).flat_map(|rule| &rule.entries).map(|entry| entry.from)
    }

    fn rules_for(&self, call: &Call) -> impl Iterator<Item = &Rule> {
        let forms = [call.collective, family(call.collective)];
        let first = self.rules.partition_point(|rule| family(rule.collective) < forms[1]);
        self.rules[first..]
            .iter()
            .take_while(move |rule| family(rule.collective) == forms[1])
            .filter(move |rule| forms.contains(&rule.collective) && rule.when.hold_for(call))
    }
}

/// Covers what the table says, and not how it is written.
impl Hash for Table {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for Rule { collective, when, entries } in &self.rules {
            (collective, when, entries.len()).hash(hasher);
            entries.iter().for_each(|entry| (entry.from, entry.recipe.to_string()).hash(hasher));
        }
    }
}

impl Conditions {
    fn hold_for(&self, &Call { group, commutative, widens, .. }: &Call) -> bool {
        let within = |counts: &Option<Counts>, n| counts.as_ref().is_none_or(|c| c.0.contains(&n));
        within(&self.ranks, group.size())
            && within(&self.hosts, group.hosts)
            && within(&self.ranks_per_host, group.ranks_per_host)
            && within(&self.cpus, group.cpus)
            && self
                .link
                .is_none_or(|link| (link == Link::Memory) == (group.link == LinkKind::Memory))
            && self.crowded.is_none_or(|crowded| crowded == group.crowded)
            && self.commutative.is_none_or(|wanted| wanted == commutative)
            && self.widens.is_none_or(|wanted| wanted == widens)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableText {
    #[serde(rename = "format")]
    _format: Format,
    basis: Option<String>,
    #[serde(default)]
    rule: Vec<RuleText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleText {
    collective: Spanned<String>,
    ranks: Option<Counts>,
    hosts: Option<Counts>,
    ranks_per_host: Option<Counts>,
    cpus: Option<Counts>,
    link: Option<Link>,
    crowded: Option<bool>,
    commutative: Option<bool>,
    widens: Option<bool>,
    from: BTreeMap<String, Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
struct Format;

impl TryFrom<i64> for Format {
    type Error = String;

    fn try_from(format: i64) -> Result<Format, String> {
        let unknown = || format!("this rcoll reads format {FORMAT}, not format {format}");
        (format == FORMAT).then_some(Format).ok_or_else(unknown)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Link {
    Memory,
    Network,
}

/// `8`, `"3-8"` or `"17-"`.
#[derive(Debug, Hash, Deserialize)]
#[serde(try_from = "Value")]
struct Counts(RangeInclusive<usize>);

impl TryFrom<Value> for Counts {
    type Error = String;

    fn try_from(value: Value) -> Result<Counts, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let (least, most) = text.split_once('-').unwrap_or((&text, &text));
        let most = if most.trim().is_empty() { Ok(usize::MAX) } else { most.trim().parse() };
        match (least.trim().parse(), most) {
            (Ok(least), Ok(most)) if least <= most => Ok(Counts(least..=most)),
            _ => Err(format!("{value} is no count or range; write it like 8, \"3-8\" or \"17-\"")),
        }
    }
}
