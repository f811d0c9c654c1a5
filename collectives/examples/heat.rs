//! Heat spreading over a square plate with cold edges. Each rank has a tile of the plate, and
//! updates the tile's middle while its edges travel to the neighbors.
//!
//!     rlaunch -n 8 heat [SIDE [STEPS]]

use std::ops::Range;
use std::time::Instant;

use rcoll::call;
use rcoll::op::{Max, Sum};
use rcoll::topology::Grid;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = rcoll::init()?;
    let argument = |n, default| std::env::args().nth(n).map_or(Ok(default), |text| text.parse());
    let (side, steps) = (argument(1, 1000)?, argument(2, 500)?);

    let grid = world.grid(&[0, 0], &[false, false])?;
    let (parts, place) = (grid.dimensions(), grid.coordinates());
    if side < parts[0] {
        return Err(format!("a side of {side} is too short for a grid of {parts:?}").into());
    }
    let [rows, columns] =
        [0, 1].map(|axis| side * place[axis] / parts[axis]..side * (place[axis] + 1) / parts[axis]);
    let mut tile = Tile::new(&rows, &columns, |row, column| wave(side, row, column));

    let start = Instant::now();
    solve(&grid, &mut tile, steps)?;
    let time = start.elapsed();

    // Each step shrinks this wave by a factor that is known exactly.
    let fading = (1.0 - RATE * (4.0 - 2.0 * angle(side, 1).cos() - 2.0 * angle(side, 2).cos()))
        .powi(steps as i32);
    let exact = Tile::new(&rows, &columns, |row, column| fading * wave(side, row, column));
    let squares = tile.inside().zip(exact.inside()).map(|(a, b)| (a - b) * (a - b));
    let error = grid.allreduce_one(squares.sum::<f64>(), Sum)?.sqrt() / side as f64;
    let hottest = grid.allreduce_one(tile.inside().fold(0.0, f64::max), Max)?;
    if world.rank() == 0 {
        println!("{side} x {side} cells on {parts:?} ranks: {steps} steps in {time:.1?}");
        assert!(error < 1e-10, "the error is {error:e}");
        println!("checked: the peak is {hottest:.6}, and the exact solution is {error:.0e} away");
    }
    Ok(world.close()?)
}

/// The share of the difference to each adjacent cell that flows in one step.
const RATE: f64 = 0.2;

fn solve(grid: &Grid, tile: &mut Tile, steps: usize) -> rcoll::Result<()> {
    let (rows, columns) = (tile.rows, tile.columns);
    let counts = [columns, columns, rows, rows];
    // Slots at the plate's edge have no neighbor. They are left as they are, which is cold.
    let blank = vec![0.0; counts.iter().sum()];
    let mut halos = grid.plan(call::neighbor_alltoallv(blank.clone(), blank, counts, counts))?;
    let (edges, frame) = (tile.sides(1), tile.sides(0));
    let mut next = tile.clone();

    for _ in 0..steps {
        let (outgoing, _) = halos.buffers();
        outgoing.iter_mut().zip(&edges).for_each(|(value, &at)| *value = tile.cells[at]);
        halos.start()?;

        for row in 2..rows {
            tile.diffuse(tile.at(row, 2)..tile.at(row, columns.max(2)), &mut next);
        }

        let (_, incoming) = halos.wait()?;
        incoming.iter().zip(&frame).for_each(|(&value, &at)| tile.cells[at] = value);
        edges.iter().for_each(|&at| tile.diffuse(at..at + 1, &mut next));
        std::mem::swap(tile, &mut next);
    }
    Ok(())
}

/// A rectangle of cells by rows, in a frame that holds the neighbors' edges.
#[derive(Clone)]
struct Tile {
    rows: usize,
    columns: usize,
    cells: Vec<f64>,
}

impl Tile {
    fn new(rows: &Range<usize>, columns: &Range<usize>, at: impl Fn(usize, usize) -> f64) -> Tile {
        let framed = |range: &Range<usize>| range.start..range.end + 2;
        let cells = framed(rows).flat_map(|row| framed(columns).map(move |column| (row, column)));
        let cells = cells.map(|(row, column)| at(row, column)).collect();
        Tile { rows: rows.len(), columns: columns.len(), cells }
    }

    fn at(&self, row: usize, column: usize) -> usize {
        row * (self.columns + 2) + column
    }

    fn inside(&self) -> impl Iterator<Item = f64> {
        (1..=self.rows).flat_map(|row| &self.cells[self.at(row, 1)..][..self.columns]).copied()
    }

    /// The cells that are `depth` in from the frame, in the order of a grid's slots: top, bottom,
    /// left, right.
    fn sides(&self, depth: usize) -> Vec<usize> {
        let row = |row| (1..=self.columns).map(move |column| self.at(row, column));
        let column = |column| (1..=self.rows).map(move |row| self.at(row, column));
        let (bottom, right) = (self.rows + 1 - depth, self.columns + 1 - depth);
        row(depth).chain(row(bottom)).chain(column(depth)).chain(column(right)).collect()
    }

    /// One step for a run of cells within a row.
    fn diffuse(&self, run: Range<usize>, next: &mut Tile) {
        let (start, stride) = (run.start, self.columns + 2);
        let [here, above, below, left, right] =
            [start, start - stride, start + stride, start - 1, start + 1]
                .map(|first| &self.cells[first..][..run.len()]);
        for (i, cell) in next.cells[run].iter_mut().enumerate() {
            *cell = here[i] + RATE * (above[i] + below[i] + left[i] + right[i] - 4.0 * here[i]);
        }
    }
}

/// The temperature at the start: half a sine wave down the plate, and a whole one across it.
fn wave(side: usize, row: usize, column: usize) -> f64 {
    angle(side, row).sin() * angle(side, 2 * column).sin()
}

fn angle(side: usize, cells: usize) -> f64 {
    std::f64::consts::PI * cells as f64 / (side + 1) as f64
}
