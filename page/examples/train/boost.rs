//! Gradient boosting of oblivious trees, with a logistic loss.

use abg_page::content::{DEPTH, Forest, LEVELS, Voter, probability};

use crate::rows::{Random, Rows};

const TREES: usize = 150;
const RATE: f32 = 0.06;
/// Shrinks leaves that rest on few rows.
const PRIOR: f32 = 20.0;
/// The rows that a tree sees, the share of pages that they come from, and the share of features
/// that each question chooses among.
const ROWS: usize = 6000;
const PAGE_SHARE: f32 = 0.5;
const FEATURE_SHARE: f32 = 0.1;

/// The sums of gradients and of curvatures over some rows.
type Sums = [f32; 2];

pub fn fit(rows: &Rows) -> Forest {
    let Rows { columns, labels, weights, pages } = rows;
    let mut random = Random::default();
    let mut log_odds = vec![0.0; labels.len()];

    let mut forest = Forest::default();
    for _ in 0..TREES {
        // Blocks of one page are alike, so each tree sees only some of the pages.
        let mut bagged = weights.to_vec();
        let mut rest = &mut bagged[..];
        for &size in pages {
            let page = rest.split_off_mut(..size).expect("the pages add up to the rows");
            if random.next() > PAGE_SHARE {
                page.fill(0.0);
            }
        }
        let rows = random.draw(&bagged, ROWS);
        let slope = |&row: &usize| {
            let guess = probability(log_odds[row]);
            [labels[row] - guess, guess * (1.0 - guess)]
        };
        let slopes: Vec<Sums> = rows.iter().map(slope).collect();
        let mut leaf_of = vec![0_usize; rows.len()];
        let questions = std::array::from_fn(|depth| {
            let features = columns.0.iter().enumerate().filter(|_| random.next() < FEATURE_SHARE);
            let splits = features.map(|(feature, column)| {
                let mut histograms = vec![[[0.0; 2]; LEVELS]; 1 << depth];
                for ((&row, &leaf), slope) in rows.iter().zip(&leaf_of).zip(&slopes) {
                    add(&mut histograms[leaf][usize::from(column[row]) % LEVELS], slope);
                }
                (best_split(&histograms), feature)
            });
            let ((_, threshold), feature) =
                splits.max_by(|a, b| a.0.0.total_cmp(&b.0.0)).unwrap_or_default();
            for (leaf, &row) in leaf_of.iter_mut().zip(&rows) {
                *leaf = *leaf << 1 | usize::from(columns.0[feature][row] > threshold);
            }
            (u8::try_from(feature).expect("at most 256 features"), threshold)
        });
        let mut sums = [[0.0; 2]; 1 << DEPTH];
        for (&leaf, slope) in leaf_of.iter().zip(&slopes) {
            add(&mut sums[leaf], slope);
        }
        let tree = Voter { questions, leaves: sums.map(|[g, h]| RATE * g / (h + PRIOR)) };
        tree.vote(columns, &mut log_odds);
        forest.0.push(tree);
    }
    forest
}

fn add(sums: &mut Sums, more: &Sums) {
    *sums = [sums[0] + more[0], sums[1] + more[1]];
}

/// The gain and the threshold of the best cut through every leaf at once.
fn best_split(histograms: &[[Sums; LEVELS]]) -> (f32, u8) {
    let mut gains = [0.0; LEVELS];
    for histogram in histograms {
        let (mut all, mut low) = ([0.0; 2], [0.0; 2]);
        histogram.iter().for_each(|level| add(&mut all, level));
        for (gain, level) in gains.iter_mut().zip(histogram) {
            add(&mut low, level);
            *gain += low[0].powi(2) / (low[1] + PRIOR)
                + (all[0] - low[0]).powi(2) / (all[1] - low[1] + PRIOR);
        }
    }
    gains.into_iter().zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}
