//! Finished blocks, laid out inside the lists and quotes that contain them.

/// Each level indents every line, so deeper ones are written at this one.
const MAX_NESTING: usize = 16;

/// What separates two blocks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Gap {
    Line,
    #[default]
    Blank,
}

struct Container {
    /// For the first line, if that is still to come: `- `, `1. ` or `> `.
    marker: Option<String>,
    indent: String,
}

#[derive(Default)]
pub struct Lines {
    pub text: String,
    containers: Vec<Container>,
    /// Before the next block. It is a blank line again after that.
    pub gap: Gap,
}

impl Lines {
    pub fn open(&mut self, marker: Option<String>, indent: String) {
        self.containers.push(Container { marker, indent });
    }

    pub fn close(&mut self) {
        self.containers.pop();
    }

    pub fn block(&mut self, block: &str) {
        let depth = self.containers.len().min(MAX_NESTING);
        let containers = &mut self.containers[..depth];
        if std::mem::take(&mut self.gap) == Gap::Blank && !self.text.is_empty() {
            let begun = containers.iter().take_while(|container| container.marker.is_none());
            let prefix: String = begun.map(|container| container.indent.as_str()).collect();
            self.text.extend(["\n", prefix.trim_end()]);
        }
        // Markdown ends a line at a lone CR too, and the next would stand outside its container.
        for line in block.split("\r\n").flat_map(|part| part.split(['\n', '\r'])) {
            if !self.text.is_empty() {
                self.text.push('\n');
            }
            for container in &mut *containers {
                self.text += container.marker.take().as_ref().unwrap_or(&container.indent);
            }
            if line.is_empty() {
                self.text.truncate(self.text.trim_end_matches(' ').len());
            }
            self.text += line;
        }
    }
}
