//! An algorithm with its parameters, and its spelling: `two_level(up=chain, tile=256KiB)`.

use std::fmt;

use rcoll_core::signature::Collective;

use super::registry::{Algorithm, Call, algorithms};

const MAX_NESTING: usize = 8;
const MAX_WINDOW: usize = 64;
const UNITS: [(&str, usize); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

/// An algorithm, and those of its parameters that differ from the defaults.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub(super) algorithm: &'static Algorithm,
    pub(super) laps: Laps,
    knob: Option<usize>,
    stages: Vec<(&'static str, Recipe)>,
}

/// The parameters that every algorithm takes.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Laps {
    /// The most bytes of the vector, or of each block, in one lap.
    pub tile: Option<usize>,
    /// How many laps are open at once.
    pub window: Option<usize>,
}

impl Laps {
    /// Sets a parameter. Returns `false` if `key` is none of these.
    pub fn set(&mut self, key: &str, value: &str) -> Result<bool, String> {
        let (slot, value) = match key {
            "tile" => match parse_bytes(value)? {
                0 => return Err("`tile` must be at least 1 byte".into()),
                bytes => (&mut self.tile, bytes),
            },
            "window" => match value.parse() {
                Ok(laps @ 1..=MAX_WINDOW) => (&mut self.window, laps),
                _ => return Err(format!("`window` must be from 1 to {MAX_WINDOW}, not `{value}`")),
            },
            _ => return Ok(false),
        };
        slot.replace(value).map_or(Ok(true), |_| Err(format!("`{key}` is given twice")))
    }
}

impl Recipe {
    /// Reads a recipe for `collective`. The error says what would be right.
    pub fn parse(collective: Collective, text: &str) -> Result<Recipe, String> {
        Recipe::parse_nested(collective, text, 0)
    }

    /// The algorithm's name.
    pub fn name(&self) -> &'static str {
        self.algorithm.name
    }

    /// Why the recipe cannot run `call`, if it cannot.
    pub fn obstacle(&self, call: &Call) -> Option<&'static str> {
        self.algorithm.obstacle(call)
    }

    /// The value of the algorithm's own parameter.
    pub(super) fn knob(&self) -> usize {
        let knob = self.algorithm.knob.expect("only an algorithm with a knob asks for it");
        self.knob.unwrap_or(knob.default)
    }

    /// The recipe that was named for a stage.
    pub(super) fn stage(&self, name: &str) -> Option<&Recipe> {
        self.stages.iter().find(|(stage, _)| *stage == name).map(|(_, recipe)| recipe)
    }

    fn parse_nested(collective: Collective, text: &str, depth: usize) -> Result<Recipe, String> {
        if depth > MAX_NESTING {
            return Err(format!("algorithms nest at most {MAX_NESTING} deep"));
        }
        let text = text.trim();
        let (name, parameters) = match text.split_once('(') {
            None => (text, ""),
            Some((name, rest)) => {
                let inside = rest.strip_suffix(')');
                (name.trim(), inside.ok_or_else(|| format!("`{text}` must end with `)`"))?)
            }
        };
        let all = algorithms(collective);
        let Some(algorithm) = all.iter().find(|algorithm| algorithm.name == name) else {
            let names = Vec::from_iter(all.iter().map(|algorithm| algorithm.name)).join(", ");
            return Err(format!("`{name}` is no algorithm for {collective}; they are {names}"));
        };
        let mut recipe = Recipe { algorithm, laps: Laps::default(), knob: None, stages: vec![] };
        for parameter in split_list(parameters) {
            let Some((key, value)) = parameter.split_once('=') else {
                return Err(format!("`{parameter}` must have the form name=value"));
            };
            recipe.set(key.trim(), value.trim(), depth)?;
        }
        Ok(recipe)
    }

    fn set(&mut self, key: &str, value: &str, depth: usize) -> Result<(), String> {
        let Algorithm { name, knob, stages, .. } = *self.algorithm;
        let repeated = if self.laps.set(key, value)? {
            if depth > 0 {
                return Err(format!("`{key}` belongs to the outermost algorithm, not to {name}"));
            }
            false
        } else if let Some(knob) = knob.filter(|knob| knob.name == key) {
            let Some(number) = value.parse().ok().filter(|&number| number >= knob.least) else {
                return Err(format!("`{key}` must be a number from {}, not `{value}`", knob.least));
            };
            self.knob.replace(number).is_some()
        } else if let Some(&(stage, collective)) = stages.iter().find(|stage| stage.0 == key) {
            let repeated = self.stage(stage).is_some();
            self.stages.push((stage, Recipe::parse_nested(collective, value, depth + 1)?));
            repeated
        } else {
            let own = stages.iter().map(|stage| stage.0).chain(knob.map(|knob| knob.name));
            let keys = Vec::from_iter(own.chain(["tile", "window"])).join(", ");
            return Err(format!("{name} has no parameter `{key}`; it has {keys}"));
        };
        if repeated { Err(format!("`{key}` is given twice")) } else { Ok(()) }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages = self.stages.iter().map(|(stage, recipe)| format!("{stage}={recipe}"));
        let knob = self.algorithm.knob.zip(self.knob);
        let parameters: Vec<String> = stages
            .chain(knob.map(|(knob, value)| format!("{}={value}", knob.name)))
            .chain(self.laps.tile.map(|tile| format!("tile={}", spell_bytes(tile))))
            .chain(self.laps.window.map(|window| format!("window={window}")))
            .collect();
        match parameters.as_slice() {
            [] => f.write_str(self.name()),
            _ => write!(f, "{}({})", self.name(), parameters.join(", ")),
        }
    }
}

/// The trimmed items of a list, split at commas outside parentheses. Empty items are dropped.
pub(crate) fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0isize;
    let separates = move |character| {
        depth += isize::from(character == '(') - isize::from(character == ')');
        character == ',' && depth == 0
    };
    text.split(separates).map(str::trim).filter(|item| !item.is_empty())
}

/// Reads a size such as `512`, `512B` or `64KiB`.
pub(crate) fn parse_bytes(text: &str) -> Result<usize, String> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let mut units = UNITS.into_iter().chain([("B", 1), ("", 1)]);
    let unit = units.find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()));
    let bytes = unit.and_then(|(_, unit)| digits.parse::<usize>().ok()?.checked_mul(unit));
    bytes.ok_or_else(|| format!("`{text}` is no size; write it like 512, 64KiB, 1MiB or 2GiB"))
}

fn spell_bytes(bytes: usize) -> String {
    match UNITS.iter().find(|(_, unit)| bytes.is_multiple_of(*unit)) {
        Some((name, unit)) => format!("{}{name}", bytes / unit),
        None => bytes.to_string(),
    }
}
