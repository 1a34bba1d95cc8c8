//! Trains the main-content model, and reports its F1 on sites that it did not see.
//!
//! `cargo run --release -p abg-page --example train -- CORPUS page/src/content/model.bin`
//!
//! The corpus folder holds `truth.jsonl` and `pages/ID.html.gz`. Without the second argument no
//! model is written. Every draw is seeded. `SEED` (1) deals the sites into other folds, and `FOLDS`
//! (5) sets how many there are for the report.

mod boost;
mod descent;
mod labels;
mod rows;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Read;
use std::path::Path;
use std::{env, fs};

use abg_page::content::{Columns, Model, Sample, VOCABULARY, probability};
use abg_page::{Body, Parsed, Response};
use serde::Deserialize;
use url::Url;

use crate::rows::{Random, Rows};

/// Folds for the scores of the words and of the network inside one training.
const WORD_FOLDS: usize = 5;
const NETWORK_FOLDS: usize = 3;
/// A very long block is still one observation.
const MAX_WEIGHT_WORDS: f32 = 100.0;
/// Blocks of each page that the word weights learn from. More would memorise the sites.
const WORD_DRAWS: usize = 150;
const WORD_RATE: f32 = 0.3;

#[derive(Deserialize)]
struct Truth {
    id: String,
    url: Url,
    #[serde(rename = "type")]
    kind: String,
    main_text: String,
}

impl Truth {
    fn site(&self) -> &str {
        let host = self.url.host_str().unwrap_or_default();
        psl::domain_str(host).unwrap_or(host)
    }
}

struct Example<'a> {
    truth: &'a Truth,
    /// The same for all pages of a site. Sites are dealt into folds in this order.
    lot: usize,
    sample: Sample,
    /// The words of each block.
    blocks: Vec<Vec<String>>,
    labels: Vec<f32>,
    weights: Vec<f32>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let corpus = env::args().nth(1).ok_or("give the corpus folder")?;
    let corpus = Path::new(&corpus);
    let lines = fs::read_to_string(corpus.join("truth.jsonl"))?;
    let truths: Vec<Truth> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let setting = |name, default| env::var(name).map_or(Ok(default), |value| value.parse());
    let (mut random, folds) = (Random(setting("SEED", 1)? as u64), setting("FOLDS", 5)?);
    let mut pages_by_site: BTreeMap<&str, usize> = BTreeMap::new();
    for truth in &truths {
        *pages_by_site.entry(truth.site()).or_default() += 1;
    }
    let mut sites: Vec<&str> = pages_by_site.keys().copied().collect();
    sites.sort_by_cached_key(|_| random.next().to_bits());
    let examples = truths.iter().map(|truth| {
        let lot = sites.iter().take_while(|&&site| site != truth.site()).count();
        Example::load(corpus, truth, lot, pages_by_site[truth.site()])
    });
    let examples = examples.collect::<Result<Vec<_>, _>>()?;
    let examples: Vec<&Example> = examples.iter().collect();

    let scores = held_out(
        &examples,
        folds,
        |some| train(&pick(&examples, some)),
        |model, at| examples[at].f1(model),
    );
    let mut by_kind: BTreeMap<&str, Vec<f32>> = BTreeMap::new();
    for (example, &f1) in examples.iter().zip(&scores) {
        by_kind.entry(&example.truth.kind).or_default().push(f1);
    }
    println!("F1, cross-validated by site in {folds} folds");
    for (kind, scores) in by_kind.into_iter().chain([("overall", scores)]) {
        println!(
            "{kind:<14}{:>5}{:>8.4}",
            scores.len(),
            scores.iter().sum::<f32>() / scores.len() as f32
        );
    }

    if let Some(path) = env::args().nth(2) {
        fs::write(path, train(&examples).to_bytes())?;
    }
    Ok(())
}

impl<'a> Example<'a> {
    fn load(
        corpus: &Path,
        truth: &'a Truth,
        lot: usize,
        pages_of_site: usize,
    ) -> Result<Self, Box<dyn Error>> {
        let file = fs::File::open(corpus.join(format!("pages/{}.html.gz", truth.id)))?;
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(file).read_to_end(&mut bytes)?;
        let headers = [("content-type".into(), "text/html; charset=utf-8".into())];
        let response =
            Response { url: &truth.url, status: 200, headers: &headers, body: Body::Bytes(&bytes) };
        let (sample, texts) =
            Sample::with_texts(&Parsed::new(response)).ok_or("a page is not HTML")?;
        let blocks: Vec<_> = texts.iter().map(|text| labels::words(text)).collect();
        let words = labels::words(&truth.main_text);
        // A wrong block costs F1 in proportion to its share of the main text. And a site's tenth
        // page teaches less than another site's first.
        let length = words.len() as f32 + 0.2 * sample.sizes.iter().sum::<f32>();
        let scale = length * (pages_of_site as f32).sqrt();
        let weights = sample.sizes.iter().map(|size| size.min(MAX_WEIGHT_WORDS) / scale).collect();
        Ok(Self { truth, lot, labels: labels::align(&words, &blocks), weights, sample, blocks })
    }

    fn f1(&self, model: &Model) -> f32 {
        let kept = self.sample.choose(&model.score(&self.sample));
        let chosen = self.blocks.iter().zip(kept).filter(|(_, kept)| *kept);
        labels::f1(&labels::words(&self.truth.main_text), chosen.flat_map(|(words, _)| words))
    }
}

fn pick<'a>(examples: &[&'a Example<'a>], some: &[usize]) -> Vec<&'a Example<'a>> {
    some.iter().map(|&at| examples[at]).collect()
}

/// For each example, the result of a model that was fitted without its site. `fit` and `apply`
/// are given positions in `examples`.
fn held_out<M, R>(
    examples: &[&Example],
    folds: usize,
    fit: impl Fn(&[usize]) -> M,
    apply: impl Fn(&M, usize) -> R,
) -> Vec<R> {
    let mut lots: Vec<usize> = examples.iter().map(|example| example.lot).collect();
    lots.sort_unstable();
    lots.dedup();
    let fold_of = |at: usize| lots.partition_point(|&lot| lot < examples[at].lot) % folds;
    let model =
        |fold| fit(&(0..examples.len()).filter(|&at| fold_of(at) != fold).collect::<Vec<_>>());
    let models: Vec<M> = (0..folds).map(model).collect();
    (0..examples.len()).map(|at| apply(&models[fold_of(at)], at)).collect()
}

/// Each stage learns from held-out scores of the one before, which are as unsure as on a new site.
fn train(examples: &[&Example]) -> Model {
    let fit = |some: &[usize]| fit_words(&pick(examples, some));
    let mut inputs = held_out(examples, WORD_FOLDS, fit, |words, at| {
        examples[at].sample.with_word_scores(words)
    });
    let table = |inputs: &[Columns], some: &[usize]| {
        let mut rows = Rows::default();
        for &at in some {
            rows.push(&inputs[at], &examples[at].labels, &examples[at].weights);
        }
        rows
    };
    let all: Vec<usize> = (0..examples.len()).collect();
    let fit = |some: &[usize]| descent::fit(&table(&inputs, some));
    let network = fit(&all);
    let scores = held_out(examples, NETWORK_FOLDS, fit, |network, at| network.score(&inputs[at]));
    for ((input, example), scores) in inputs.iter_mut().zip(examples).zip(&scores) {
        example.sample.add_context(input, scores);
    }
    Model { words: fit_words(examples), network, forest: boost::fit(&table(&inputs, &all)) }
}

/// Two logistic regressions in one table, one on text and one on markup, by AdaGrad.
fn fit_words(examples: &[&Example]) -> Vec<f32> {
    let (mut words, mut squares) = (vec![0.0; VOCABULARY], vec![0.2_f32; VOCABULARY]);
    let (mut random, mut rows) = (Random::default(), Vec::new());
    for example in examples {
        let weights: Vec<f32> = example.weights.iter().map(|weight| weight.sqrt()).collect();
        let drawn = random.draw(&weights, WORD_DRAWS);
        rows.extend(drawn.into_iter().map(|row| (random.next(), example, row)));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (progress, example, row) in rows {
        for terms in example.sample.terms(row) {
            let sum = terms.iter().map(|&(slot, amount)| words[slot] * amount).sum();
            let error = example.labels[row] - probability(sum);
            for (slot, amount) in terms {
                squares[slot] += (error * amount).powi(2);
                words[slot] += WORD_RATE * (1.0 - progress) * error * amount / squares[slot].sqrt();
            }
        }
    }
    words
}
