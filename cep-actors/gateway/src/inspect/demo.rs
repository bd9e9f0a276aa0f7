//! Hands the requests under `/demo` to a simulation, if there is one.

use serde_json::Value as Json;
use tokio::sync::{mpsc, oneshot};

use crate::Hub;

/// A request for `cedro demo`; it may change in any version.
#[doc(hidden)]
pub struct DemoRequest {
    /// What to do first, if anything.
    pub action: Option<String>,
    /// Takes the simulation's state, or why there is no such action.
    pub reply: oneshot::Sender<Result<Json, String>>,
}

impl Hub {
    /// Makes this gateway the demo. Only the first caller gets the requests.
    #[doc(hidden)]
    pub fn demo_requests(&self) -> mpsc::Receiver<DemoRequest> {
        let (sender, requests) = mpsc::channel(1);
        let _ = self.shared.inspection.demo.set(sender);
        requests
    }

    pub(crate) async fn demo(&self, action: Option<String>) -> Result<Json, String> {
        let absent = "this gateway has no simulated house; `cedro demo` starts one that has";
        let (reply, answer) = oneshot::channel();
        let demo = self.shared.inspection.demo.get().ok_or(absent)?;
        let sent = demo.send(DemoRequest { action, reply }).await;
        sent.or(Err(absent))?;
        answer.await.or(Err(absent))?
    }
}
