//! The model, in three stages that each see the scores of the one before: a weight for each word,
//! a small network, and a boosted forest.

use super::columns::Columns;
use super::network::{HIDDEN, Network};
use super::sample::Sample;
use super::words::VOCABULARY;

/// Questions per tree.
pub const DEPTH: usize = 6;
/// Weights and leaves are stored as 16-bit multiples of this.
const STEP: f32 = 1.0 / 4096.0;

type Pair = [u8; 2];

/// A block has one text but several containers, so each of those counts for less.
const MARKUP_AMOUNT: f32 = 0.6;

/// An oblivious tree: every path asks the same questions, so whole columns are judged at once.
pub struct Voter {
    /// A feature, and the level that it must exceed for the answer to be yes.
    pub questions: [(u8, u8); DEPTH],
    /// Indexed by the answers, with the first as the highest bit.
    pub leaves: [f32; 1 << DEPTH],
}

impl Voter {
    /// Adds the tree's vote to each row's log-odds.
    pub fn vote(&self, columns: &Columns, log_odds: &mut [f32]) {
        let mut answers = vec![0_u8; log_odds.len()];
        for (feature, threshold) in self.questions {
            for (answer, &level) in answers.iter_mut().zip(&columns.0[usize::from(feature)]) {
                *answer = *answer << 1 | u8::from(level > threshold);
            }
        }
        for (sum, answer) in log_odds.iter_mut().zip(answers) {
            *sum += self.leaves[usize::from(answer) % (1 << DEPTH)];
        }
    }
}

#[derive(Default)]
pub struct Forest(pub Vec<Voter>);

impl Forest {
    pub fn score(&self, columns: &Columns) -> Vec<f32> {
        let mut log_odds = vec![0.0; columns.rows()];
        for tree in &self.0 {
            tree.vote(columns, &mut log_odds);
        }
        log_odds.into_iter().map(probability).collect()
    }
}

pub fn probability(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub struct Model {
    /// A weight for each slot of the vocabulary.
    pub words: Vec<f32>,
    pub network: Network,
    pub forest: Forest,
}

impl Sample {
    /// The slots that stand for a block's text, and for its markup, each with its amount.
    pub fn terms(&self, row: usize) -> [Vec<(usize, f32)>; 2] {
        let markup = self
            .local_containers(row)
            .flat_map(|at| amounts(self.outline.markup.get(at), MARKUP_AMOUNT));
        [amounts(self.text.get(row), 1.0).collect(), markup.collect()]
    }

    /// The input of the network: the features, and the scores that `words` give.
    pub fn with_word_scores(&self, words: &[f32]) -> Columns {
        let sum = |slots, amount| {
            amounts(slots, amount).map(|(slot, amount)| words[slot] * amount).sum::<f32>()
        };
        let rows = 0..self.len();
        let own: Vec<f32> = (0..self.outline.containers.len())
            .map(|at| sum(self.outline.markup.get(at), MARKUP_AMOUNT))
            .collect();
        let text: Vec<f32> =
            rows.clone().map(|row| probability(sum(self.text.get(row), 1.0))).collect();
        let around = |row| self.local_containers(row).map(|at| own[at]);
        let markup: Vec<f32> = rows.map(|row| probability(around(row).sum())).collect();
        let mut columns = self.columns.clone();
        self.add_neighbourhood(&mut columns, &text);
        self.add_neighbourhood(&mut columns, &markup);
        columns.ratio(self.len(), |row| probability(2.0 * around(row).fold(0.0, f32::min)) * 2.0);
        columns.ratio(self.len(), |row| {
            probability(2.0 * around(row).fold(0.0, f32::max)) * 2.0 - 1.0
        });
        columns
    }
}

/// A long list of words counts for more than a short one, but not in proportion.
fn amounts(slots: &[u16], amount: f32) -> impl Iterator<Item = (usize, f32)> {
    let amount = amount / (slots.len() as f32).sqrt();
    slots.iter().map(move |&slot| (usize::from(slot), amount))
}

impl Model {
    /// For each block, the probability that it is main content.
    pub fn score(&self, sample: &Sample) -> Vec<f32> {
        let mut columns = sample.with_word_scores(&self.words);
        let first = self.network.score(&columns);
        sample.add_context(&mut columns, &first);
        self.forest.score(&columns)
    }

    /// Little-endian 16-bit words: the weights of the words; the number of features, and the
    /// network's layers; then the trees.
    pub fn to_bytes(&self) -> Vec<u8> {
        let number = |value: &f32| ((value / STEP).round() as i16).to_le_bytes();
        let Network { inputs, biases, outputs } = &self.network;
        let mut pairs: Vec<Pair> = self.words.iter().map(number).collect();
        pairs.push((inputs.len() as u16).to_le_bytes());
        pairs.extend([biases, outputs].into_iter().chain(inputs).flatten().map(number));
        for tree in &self.forest.0 {
            pairs.extend(tree.questions.map(Pair::from));
            pairs.extend(tree.leaves.iter().map(number));
        }
        pairs.concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let number = |pair: Pair| f32::from(i16::from_le_bytes(pair)) * STEP;
        let (words, rest) = bytes.as_chunks().0.split_at_checked(VOCABULARY)?;
        let (&features, rest) = rest.split_first()?;
        let (layers, trees) =
            rest.split_at_checked((usize::from(u16::from_le_bytes(features)) + 2) * HIDDEN)?;
        let mut layers = layers.as_chunks::<HIDDEN>().0.iter().map(|layer| layer.map(number));
        let tree = |pairs: &[Pair; DEPTH + (1 << DEPTH)]| Voter {
            questions: std::array::from_fn(|at| pairs[at].into()),
            leaves: std::array::from_fn(|at| number(pairs[DEPTH + at])),
        };
        Some(Self {
            words: words.iter().copied().map(number).collect(),
            network: Network {
                biases: layers.next()?,
                outputs: layers.next()?,
                inputs: layers.collect(),
            },
            forest: Forest(trees.as_chunks().0.iter().map(tree).collect()),
        })
    }
}
