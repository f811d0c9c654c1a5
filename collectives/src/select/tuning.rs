//! Everything that decides a choice: the tables, and what the user puts before them.

use std::fmt;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rcoll_core::signature::Collective;
use rcoll_core::{Error, Result};
use rustc_hash::FxHasher;

use super::table::Table;
use crate::algorithms::{Call, Choose, Laps, Recipe, family, parse_collective, split_list};

const MAX_FILE: u64 = 1 << 20;

/// The built-in tables, in the order in which they are asked. The last has a rule for every call.
const BUILT_IN: [(&str, &str); 3] = [
    ("built-in measured.toml", include_str!("tables/measured.toml")),
    ("built-in simulated.toml", include_str!("tables/simulated.toml")),
    ("built-in general.toml", include_str!("tables/general.toml")),
];
const REPRODUCIBLE: (&str, &str) =
    ("built-in reproducible.toml", include_str!("tables/reproducible.toml"));

fn built_in((name, text): (&str, &str)) -> Table {
    Table::parse(name, text).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// How algorithms are chosen. The default is the built-in tables.
///
/// ```
/// use rcoll::select::Tuning;
///
/// let tuning = Tuning::default().forcing("allreduce:ring, broadcast:knomial(radix=3)")?;
/// assert_ne!(tuning.digest(), Tuning::default().digest());
/// # Ok::<(), rcoll_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    file: Option<Arc<Table>>,
    forced: Vec<(Collective, Recipe)>,
    laps: Laps,
    reproducible: bool,
}

/// A recipe for a call.
pub(super) struct Pick<'a> {
    pub recipe: &'a Recipe,
    pub source: Source<'a>,
    /// What was forced in vain, and why.
    pub refused: Option<(&'a Recipe, &'static str)>,
}

/// Where a recipe comes from.
pub(super) enum Source<'a> {
    Forced,
    Table { table: &'a Table, line: usize },
}

impl Tuning {
    /// The rules of a tuning file, as `RCOLL_TUNING` names it, before the built-in ones.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Tuning> {
        let name = path.as_ref().display().to_string();
        let invalid = |why: String| Error::setting("RCOLL_TUNING", &name, why);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes))
            .map_err(|error| invalid(format!("cannot read the file: {error}")))?;
        if bytes.len() as u64 > MAX_FILE {
            return Err(invalid("a tuning file has at most 1 MiB".into()));
        }
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            invalid(format!("line {line}: the text is not UTF-8"))
        })?;
        Tuning::from_toml(&name, text)
    }

    /// Like [`from_file`](Self::from_file), for the `text` of a file called `name`.
    pub fn from_toml(name: &str, text: &str) -> Result<Tuning> {
        let table =
            Table::parse(name, text).map_err(|why| Error::setting("RCOLL_TUNING", name, why));
        Ok(Tuning { file: Some(Arc::new(table?)), ..Tuning::default() })
    }

    /// Forces algorithms, in the words of `RCOLL_ALGO`: `allreduce:ring,barrier:tree(radix=8)`.
    /// A bare `tile=…` or `window=…` holds for every call. This replaces what was forced before.
    pub fn forcing(mut self, text: &str) -> Result<Tuning> {
        (self.forced, self.laps) = Default::default();
        let forced = split_list(text).try_for_each(|item| self.force(item));
        forced.map_err(|why| Error::setting("RCOLL_ALGO", text, why))?;
        self.forced.sort_by_key(|(collective, _)| *collective);
        Ok(self)
    }

    /// Whether reductions give the same bits for a given number of ranks, whatever the transport,
    /// placement, tables and forced algorithms are.
    pub fn reproducible(self, reproducible: bool) -> Tuning {
        Tuning { reproducible, ..self }
    }

    /// A number that is the same for two tunings that say the same. Comments, spacing and the
    /// file's name do not count.
    pub fn digest(&self) -> u64 {
        let mut hasher = FxHasher::default();
        (BUILT_IN, REPRODUCIBLE, &self.file, self.laps, self.reproducible).hash(&mut hasher);
        for (collective, recipe) in &self.forced {
            (collective, recipe.to_string()).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub(super) fn laps(&self) -> Laps {
        self.laps
    }

    pub(super) fn pick(&self, call: &Call) -> Pick<'_> {
        static FIXED: LazyLock<Table> = LazyLock::new(|| built_in(REPRODUCIBLE));
        let named = |collective| self.forced.iter().find(|forced| forced.0 == collective);
        let forced = named(call.collective).or_else(|| named(family(call.collective)));
        let forced = forced.map(|(_, recipe)| recipe);
        if let Some(pick) = self.reproducible.then(|| ask(&FIXED, call)).flatten() {
            let why = "reproducible mode fixes the order of reductions";
            return Pick { refused: forced.map(|forced| (forced, why)), ..pick };
        }
        match forced.map(|recipe| (recipe, recipe.obstacle(call))) {
            Some((recipe, None)) => Pick { recipe, source: Source::Forced, refused: None },
            Some((recipe, Some(why))) => {
                Pick { refused: Some((recipe, why)), ..self.look_up(call) }
            }
            None => self.look_up(call),
        }
    }

    /// The next size above that of `call` at which the choice may change.
    pub(super) fn next_threshold(&self, call: &Call) -> Option<usize> {
        self.tables()
            .flat_map(|table| table.thresholds(call))
            .filter(|&from| from > call.bytes)
            .min()
    }

    fn look_up(&self, call: &Call) -> Pick<'_> {
        self.tables().find_map(|table| ask(table, call)).expect("the last table covers every call")
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        // Each is read only when those before it have no answer.
        static TABLES: [LazyLock<Table>; 3] = [
            LazyLock::new(|| built_in(BUILT_IN[0])),
            LazyLock::new(|| built_in(BUILT_IN[1])),
            LazyLock::new(|| built_in(BUILT_IN[2])),
        ];
        self.file.as_deref().into_iter().chain(TABLES.iter().map(|table| &**table))
    }

    fn force(&mut self, item: &str) -> Result<(), String> {
        if let Some((collective, recipe)) = item.split_once(':') {
            let collective = parse_collective(collective.trim())?;
            if self.forced.iter().any(|forced| forced.0 == collective) {
                return Err(format!("{collective} is given twice"));
            }
            self.forced.push((collective, Recipe::parse(collective, recipe)?));
            return Ok(());
        }
        match item.split_once('=') {
            Some((key, value)) if self.laps.set(key.trim(), value.trim())? => Ok(()),
            _ => Err(format!("write `{item}` like allreduce:ring, tile=64KiB or window=4")),
        }
    }
}

fn ask<'a>(table: &'a Table, call: &Call) -> Option<Pick<'a>> {
    let (recipe, line) = table.look_up(call)?;
    Some(Pick { recipe, source: Source::Table { table, line }, refused: None })
}

impl Choose for Tuning {
    fn choose(&self, call: &Call) -> &Recipe {
        self.look_up(call).recipe
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Source::Table { table, line } = self else {
            return write!(f, "forced by RCOLL_ALGO");
        };
        write!(f, "from line {line} of {}", table.name)?;
        table.basis.iter().try_for_each(|basis| write!(f, " ({basis})"))
    }
}
