//! Features made from the scores of an earlier stage: content comes in runs, and in like elements.

use super::columns::{Columns, Side, Totals};
use super::sample::Sample;

impl Sample {
    /// A block's own score and the mean scores around it.
    pub fn add_neighbourhood(&self, columns: &mut Columns, scores: &[f32]) {
        let (rows, total) = (self.len(), &self.total);
        let mass = Totals::of(rows, |row| scores[row] * self.sizes[row]);
        columns.ratio(rows, |row| scores[row]);
        for scope in &self.scopes {
            columns.ratio(rows, |row| mass.per(total, &scope[row]));
        }
        // The heading above a block often says what it is: "Related posts", "Specifications".
        let mut heading = vec![0; rows];
        for row in 1..rows {
            heading[row] = if self.ranks[row] > 0 { row } else { heading[row - 1] };
        }
        columns.ratio(rows, |row| scores[heading[row]]);
        let kin = self.kin_sums(|row| [self.sizes[row], scores[row] * self.sizes[row]]);
        columns.ratio(rows, |row| kin[row][1] / kin[row][0]);
    }

    /// The neighbourhood, and where the block stands in the run of content as a whole.
    pub fn add_context(&self, columns: &mut Columns, scores: &[f32]) {
        self.add_neighbourhood(columns, scores);
        let (rows, total) = (self.len(), &self.total);
        let mass = Totals::of(rows, |row| scores[row] * self.sizes[row]);
        let all = mass.all().max(f32::EPSILON);
        for reach in [1, 3, 12] {
            for side in [Side::Before, Side::After] {
                columns.ratio(rows, |row| mass.per(total, &side.of(row, reach)));
            }
        }
        columns.ratio(rows, |row| (mass.over(&(0..row)) / all).sqrt());
        columns.ratio(rows, |row| (mass.over(&(row + 1..rows)) / all).sqrt());
        columns.count(rows, |_| (all / 50.0).floor());
        for scope in &self.scopes[1..] {
            columns.ratio(rows, |row| mass.over(&scope[row]) / all);
        }
        let best = (0..rows)
            .filter(|&row| self.sizes[row] >= 5.0)
            .map(|row| scores[row])
            .fold(0.01, f32::max);
        columns.ratio(rows, |row| scores[row] / best);
        // The one container that would do best as the whole answer.
        let fit = |blocks| mass.over(blocks) / (total.over(blocks) + all);
        let containers = self.outline.containers.iter().map(|container| &container.blocks);
        let core = containers.max_by(|a, b| fit(a).total_cmp(&fit(b))).cloned().unwrap_or_default();
        columns.ratio(rows, |row| if core.contains(&row) { 2.0 * fit(&core) } else { 0.0 });
        columns.ratio(rows, |row| if core.contains(&row) { 0.0 } else { 2.0 * fit(&core) });
        columns.count(rows, |row| row as f32 + 1.0 - core.end as f32);
    }
}
