//! MCP on stdin and stdout: a message a line.

use std::io;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, stdio_pipes};
use rmcp::{RoleServer, ServiceExt};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Split};
use tokio::sync::mpsc;

use super::{Screened, Server, screen};
use crate::json_line::json_line;

/// Until stdin has ended and the last answer is out, or nobody reads stdout.
pub async fn serve(server: Server) -> anyhow::Result<()> {
    let (stdin, mut stdout) = stdio_pipes();
    let (output, mut lines) = mpsc::unbounded_channel();
    let transport = Stdio { input: BufReader::new(stdin).split(b'\n'), output };
    let serving = async {
        match server.serve(transport).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(anyhow::Error::from(error)),
        }
    };
    let writing = async {
        while let Some(line) = lines.recv().await {
            stdout.write_all(line.as_bytes()).await?;
            stdout.flush().await?;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(serving, writing).map(drop)
}

struct Stdio {
    input: Split<BufReader<StdioReader>>,
    /// One writer takes whole lines, so that a cancelled send cannot leave half of one.
    output: mpsc::UnboundedSender<String>,
}

impl Stdio {
    fn say(&self, message: &impl Serialize) -> io::Result<()> {
        self.output.send(json_line(message)?).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.say(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let line = self.input.next_segment().await.ok()??;
            match screen(&line) {
                Screened::Message(message) => return Some(*message),
                Screened::Refused(_) if line.trim_ascii().is_empty() => {}
                Screened::Answered(reply) | Screened::Refused(reply) => self.say(&reply).ok()?,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
