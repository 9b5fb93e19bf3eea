//! A search that needs no gradient, since the model has none.

/// The factors by which a value is tried, in turn.
const STEPS: [f64; 4] = [2.0, 1.4, 1.15, 1.05];
const MOST_PASSES: usize = 4;

/// Scales one positive value at a time for as long as that lowers `loss`.
pub fn minimise<const N: usize>(mut values: [f64; N], loss: impl Fn([f64; N]) -> f64) -> [f64; N] {
    let mut best = loss(values);
    for step in STEPS {
        for _ in 0..MOST_PASSES {
            let before = best;
            for index in 0..N {
                for factor in [step, 1.0 / step] {
                    let mut trial = values;
                    trial[index] *= factor;
                    let tried = loss(trial);
                    if tried < best - 1e-4 {
                        (values, best) = (trial, tried);
                        break;
                    }
                }
            }
            if best == before {
                break;
            }
        }
    }
    values
}
