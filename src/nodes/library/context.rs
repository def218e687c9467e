//! What a program can learn from outside itself: the environment, clocks, its thread, a count and chance.

use std::env::VarError;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::primitives::constant_word;
use crate::nodes::{Body, Call, Need, Node, Purity, TEMPORARY_FOLDER};

static THREADS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static THREAD_NUMBER: u64 = THREADS.fetch_add(1, Ordering::Relaxed) + 1;
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// When the build started.
fn started(call: &Call) -> Result<(SystemTime, Instant), String> {
    call.build.started.ok_or_else(|| "this system has no clock; have the host write the time to an extern".into())
}

fn variable(call: &Call, name: &str, default: Option<&str>) -> Result<Body, String> {
    if let Some(body) = call.build.outside.stand_in() {
        return Ok(body);
    }
    call.build.outside.access.admit_variable(name).map_err(|refusal| refusal.message)?;
    match (std::env::var(name), default) {
        (Ok(text), _) => call.constant_text(&text),
        (Err(VarError::NotPresent), Some(default)) => call.constant_text(default),
        (Err(VarError::NotPresent), None) => Err(format!("`{name}` is not set; `env_or` takes a default")),
        (Err(VarError::NotUnicode(_)), _) => Err(format!("`{name}` is not UTF-8")),
    }
}

pub(super) fn add(nodes: &mut Vec<Node>) {
    let environment = [
        Node::new("env(#name: str) -> str", "An environment variable, read at build. It must be set.", |call| {
            variable(call, call.str(0), None)
        }),
        Node::new(
            "env_or(#name: str, #default: str) -> str",
            "An environment variable, read at build, or `default` if it is not set.",
            |call| variable(call, call.str(0), Some(call.str(1))),
        ),
        Node::new("tmp_dir() -> str", "The system's folder for temporary files.", |call| {
            // `std` would panic.
            if cfg!(target_family = "wasm") {
                return Err("this system has no folder for temporary files".into());
            }
            variable(call, TEMPORARY_FOLDER, Some(&std::env::temp_dir().to_string_lossy()))
        }),
    ];
    nodes.extend(environment.map(|node| node.needs(Need::Environment)));
    nodes.push(
        Node::new("session_start_millis() -> u64", "When the program was built, in milliseconds since 1970.", |call| {
            Ok(constant_word((call.world().millis)(since_1970(started(call)?.0))))
        })
        .needs(Need::Clock),
    );
    let changing = [
        Node::new("elapsed_millis() -> u64", "Milliseconds since the program was built. It never goes back.", |call| {
            let (started, millis) = (started(call)?.1, call.world().millis);
            Ok(Body::new(move || millis(started.elapsed())))
        })
        .needs(Need::Clock),
        Node::new("current_epoch_millis() -> u64", "Now, in milliseconds since 1970.", |call| {
            started(call)?;
            let millis = call.world().millis;
            Ok(Body::new(move || millis(since_1970(SystemTime::now()))))
        })
        .needs(Need::Clock),
        Node::function("thread_id() -> u64", "A number above 0 that no other thread has.", || {
            THREAD_NUMBER.with(|&number| number)
        }),
        Node::new(
            "counter(#start: u64 = 0) -> u64",
            "`start`, and one more at each later evaluation. All kernels of a program share each call's count.",
            |call| {
                let count = Arc::new(AtomicU64::new(call.u64(0)));
                let shared = count.clone();
                Ok(Body::new(move || count.fetch_add(1, Ordering::Relaxed)).by_columns(move |_, counts| {
                    let first = shared.fetch_add(counts.len() as u64, Ordering::Relaxed);
                    for (place, count) in counts.iter_mut().enumerate() {
                        *count = first.wrapping_add(place as u64);
                    }
                }))
            },
        )
        .counting_rows(),
    ];
    nodes.extend(changing.map(|node| node.working(60).with_purity(Purity::Nondeterministic)));
}
