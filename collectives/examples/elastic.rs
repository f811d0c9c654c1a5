//! Data-parallel training that loses a rank, shrinks, and takes in a replacement.
//!
//! ```text
//! cargo build --release --example elastic --bin rlaunch
//! target/release/rlaunch -n 4 --max-restarts 1 target/release/examples/elastic
//! ```
//!
//! It fits a linear model by gradient descent. Each step shares the samples among the ranks that
//! are there, so the answer does not depend on who took part. Rank 0 kills itself along the way.

use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Communicator, Error, Pod, Result, Zeroable};

const TRUTH: [f64; 4] = [3.0, -2.0, 0.5, 1.25];
const SAMPLES: usize = 4096;
const STEPS: u64 = 300;
const CRASH_AT: u64 = 100;
const RATE: f64 = 0.5;

/// All that a replacement needs to know.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[bytemuck(crate = "rcoll::bytemuck")]
#[repr(C)]
struct Model {
    weights: [f64; 4],
    step: u64,
    /// How many ranks the job is meant to have.
    ranks: u64,
}

fn main() -> Result<()> {
    let mut world = rcoll::init()?;
    let doomed = world.rank() == 0 && world.size() > 1;
    // A replacement has no model until a member sends it one.
    let fresh = Model { ranks: world.size() as u64, ..Model::default() };
    let mut model = (world.epoch() == 0).then_some(fresh);

    let model = loop {
        match train(&mut world, &mut model, doomed) {
            Ok(model) => break model,
            Err(error) => {
                world = world.shrink()?.comm;
                say(&world, format!("{error}; going on with {} ranks", world.size()));
            }
        }
    };
    let worst = model.weights.iter().zip(TRUTH).map(|(weight, truth)| (weight - truth).abs());
    assert!(worst.fold(0.0, f64::max) < 1e-6, "wrong answer: {:?}", model.weights);
    say(&world, format!("{} ranks reached {:.4?}", world.size(), model.weights));
    world.close()
}

/// Trains until the end, or until a rank is lost.
fn train(world: &mut Communicator, own: &mut Option<Model>, doomed: bool) -> Result<Model> {
    // Those that were there first have the lowest ranks, and so the model.
    assert!(own.is_some() || world.rank() > 0, "all ranks that had the model are lost");
    let mut received = [own.unwrap_or_default()];
    world.broadcast(&mut received, 0)?;
    let model = own.insert(received[0]);

    while model.step < STEPS {
        if doomed && model.step == CRASH_AT {
            std::process::abort();
        }
        // A step takes microseconds here, so now and then this waits for the replacement.
        let patience = Duration::from_secs(if model.step == STEPS / 2 { 10 } else { 0 });
        if world.size() < model.ranks as usize
            && let Some(grown) = world.grow(patience)?
        {
            *world = grown.comm;
            say(world, format!("step {}: back to {} ranks", model.step, world.size()));
            return train(world, own, doomed);
        }

        let mut gradient = gradient(&model.weights, world.rank(), world.size());
        let summed = world.allreduce_in_place(&mut gradient, Sum);
        // The sum may have reached some ranks and not others. All take the step, or none does.
        if !world.agree(summed.is_ok())? {
            return summed.and(Err(Error::Aborted("the step failed elsewhere".into())));
        }
        model.weights.iter_mut().zip(gradient).for_each(|(weight, slope)| *weight -= RATE * slope);
        model.step += 1;
    }
    Ok(*model)
}

/// The gradient of the mean squared error, over this rank's share of the samples.
fn gradient(weights: &[f64; 4], rank: usize, size: usize) -> [f64; 4] {
    let mut gradient = [0.0; 4];
    for sample in (rank..SAMPLES).step_by(size) {
        let features = [1.0, 2.0, 3.0, 5.0].map(|frequency: f64| (frequency * sample as f64).sin());
        let predict =
            |weights: &[f64; 4]| -> f64 { features.iter().zip(weights).map(|(x, w)| x * w).sum() };
        let residual = predict(weights) - predict(&TRUTH);
        gradient
            .iter_mut()
            .zip(features)
            .for_each(|(slope, x)| *slope += residual * x / SAMPLES as f64);
    }
    gradient
}

fn say(world: &Communicator, line: String) {
    if world.rank() == 0 {
        println!("{line}");
    }
}
