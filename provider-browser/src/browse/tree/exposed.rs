//! What a document exposes to assistive technology.
//!
//! Chromium takes over a second to write out the accessibility tree of a large page. So a node that
//! has not changed since the last look keeps what it had, and only the others are asked for.

use std::collections::HashMap;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};

use super::accessibility::Accessible;
use super::fingerprints::{self, has_hidden_state};
use crate::capture::snapshot::{Document, Node, Snapshot};
use crate::cdp::{Cdp, CdpError};
use crate::tab::call_isolated;

/// The whole tree of a document with fewer DOM nodes takes about as long as two frames.
const MIN_NODES: usize = 1500;
/// To ask for one node by itself costs as much as this many do in the whole tree.
const COST_OF_ASKING: usize = 6;

#[derive(Default)]
pub struct Exposed {
    /// By backend id. Ignored nodes are left out.
    nodes: HashMap<i64, Accessible>,
    /// The bubble in which the browser says why it will not send a form.
    pub complaint: Option<Accessible>,
    /// By backend id, as they were when `nodes` were read.
    fingerprints: HashMap<i64, u64>,
    check: Check,
}

/// A page runs on between its snapshot and the reading of its nodes. What changed just then, and
/// later changed back, would keep a wrong answer for good, so a second snapshot follows.
#[derive(Default)]
enum Check {
    #[default]
    Needless,
    Due,
    Begun(BoxFuture<'static, Result<Snapshot, CdpError>>),
}

impl Exposed {
    pub async fn read(target: &Cdp, document: Document<'_>) -> Result<Self, CdpError> {
        let mut exposed = Self::default();
        exposed.add(Accessible::all_in(target, document.frame_id()).await?);
        Ok(exposed)
    }

    /// The same, given what a tab's top document exposed before. In a frame, that also depends on
    /// the document around it.
    pub async fn read_again(
        mut self,
        target: &Cdp,
        document: Document<'_>,
        loader: &str,
    ) -> Result<Self, CdpError> {
        let script = include_str!("../scripts/overridden.js");
        if document.nodes().len() < MIN_NODES
            || call_isolated(target, document.frame_id(), script, &[]).await.unwrap_or(true)
        {
            return Self::read(target, document).await;
        }
        self.end_check(loader).await;
        if self.fingerprints.is_empty() || self.update(target, document, loader).await.is_none() {
            self = Self::read(target, document).await?;
            self.fingerprints = fingerprints::of(document, loader, &self.nodes);
            self.check = Check::Due;
        }
        Ok(self)
    }

    /// Only the next look waits for it, so Chromium does this while the agent thinks.
    pub fn begin_check(&mut self, target: &Cdp, first: &Snapshot) {
        if matches!(self.check, Check::Due) {
            self.check = Check::Begun(first.again(target).boxed());
        }
    }

    pub fn of(&self, node: Node) -> Option<&Accessible> {
        self.nodes.get(&node.backend_id())
    }

    async fn end_check(&mut self, loader: &str) {
        let Check::Begun(second) = std::mem::take(&mut self.check) else { return };
        let second = second.await.ok();
        let document = second.as_ref().and_then(|second| second.document(0));
        let after =
            document.map(|it| fingerprints::of(it, loader, &self.nodes)).unwrap_or_default();
        self.fingerprints.retain(|id, print| after.get(id) == Some(print));
    }

    /// `None` if the whole tree is the quicker way, or a node has gone since the snapshot.
    async fn update(&mut self, target: &Cdp, document: Document<'_>, loader: &str) -> Option<()> {
        let mut allowance = document.nodes().len() / COST_OF_ASKING;
        let secretive = document.nodes().filter(|&node| has_hidden_state(node));
        self.ask(target, secretive.map(Node::backend_id).collect(), &mut allowance).await?;

        let now = fingerprints::of(document, loader, &self.nodes);
        let changed = now.iter().filter(|&(id, print)| self.fingerprints.get(id) != Some(print));
        let changed: Vec<_> = changed.map(|(&id, _)| id).collect();
        if !changed.is_empty() {
            self.check = Check::Due;
        }
        self.ask(target, changed, &mut allowance).await?;
        self.nodes.retain(|id, _| now.contains_key(id));
        self.fingerprints = now;

        self.complaint = None;
        let top = Accessible::top_of(target, document.frame_id()).await.ok()?;
        self.add(top.into_iter().filter(|node| node.backend_id.is_none()));
        Some(())
    }

    async fn ask(&mut self, target: &Cdp, ids: Vec<i64>, allowance: &mut usize) -> Option<()> {
        *allowance = allowance.checked_sub(ids.len())?;
        let answers = try_join_all(ids.iter().map(|&id| Accessible::of(target, id))).await.ok()?;
        for id in ids {
            self.nodes.remove(&id);
        }
        self.add(answers.into_iter().flatten());
        Some(())
    }

    fn add(&mut self, nodes: impl IntoIterator<Item = Accessible>) {
        for node in nodes.into_iter().filter(|node| !node.ignored) {
            match node.backend_id {
                Some(id) => drop(self.nodes.insert(id, node)),
                None if node.role() == "alert" => self.complaint = Some(node),
                None => {}
            }
        }
    }
}
