//! Write kx transforms in Rust.
//!
//! A transform is one function, which kx calls for each object. Build it as a `cdylib` for
//! `wasm32-unknown-unknown`.
//!
//! ```
//! use kx_sdk::{Object, Result, Value};
//!
//! kx_sdk::transform!(label);
//!
//! fn label(obj: &mut Object, _config: &Value) -> Result {
//!     obj["metadata"]["labels"]["team"] = "platform".into();
//!     Ok(())
//! }
//!
//! let outcome = kx_sdk::apply(label, kx_sdk::json!({"kind": "Pod"}), &Value::Null);
//! assert_eq!(outcome.objects[0]["metadata"]["labels"]["team"], "platform");
//! ```
//!
//! kx may spread the objects over several instances, so keep no state between calls.

mod patch;
mod stdio;

pub use serde_json::{self, json, Value};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::ops::{Deref, DerefMut};

/// What a transform returns. An error fails the run.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Changes or checks one object. The second argument is the step's `with`.
pub type Transform = fn(&mut Object, &Value) -> Result;

/// Makes a function the module's transform.
#[macro_export]
macro_rules! transform {
    ($function:path) => {
        #[cfg_attr(target_arch = "wasm32", export_name = "_start")]
        pub extern "C" fn kx_start() {
            $crate::run($function)
        }

        /// Never called. Its export tells kx to speak the each protocol.
        #[cfg_attr(target_arch = "wasm32", no_mangle)]
        pub extern "C" fn kx_each_v1() {}
    };
}

/// A Kubernetes object, which reads and writes as a [`Value`].
pub struct Object {
    value: Value,
    removed: bool,
    added: Vec<Value>,
    results: Vec<Value>,
}

impl Object {
    /// The object's kind.
    pub fn kind(&self) -> &str {
        self["kind"].as_str().unwrap_or_default()
    }

    /// `metadata.name`.
    pub fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// The containers of all three sorts, of a Pod or of any object that holds a pod template
    /// where a Deployment, a CronJob or a PodTemplate does.
    pub fn containers(&mut self) -> impl Iterator<Item = &mut Value> {
        const SORTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];
        let pod = match self.kind() {
            "Pod" => "/spec",
            "PodTemplate" => "/template/spec",
            "CronJob" => "/spec/jobTemplate/spec/template/spec",
            _ => "/spec/template/spec",
        };
        self.pointer_mut(pod)
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
            .filter(|(key, _)| SORTS.contains(&key.as_str()))
            .filter_map(|(_, list)| list.as_array_mut())
            .flatten()
    }

    /// Drops the object from the output. Objects given to [`Object::add`] stay.
    pub fn remove(&mut self) {
        self.removed = true;
    }

    /// Puts another object in the output, after this one.
    pub fn add(&mut self, object: Value) {
        self.added.push(object);
    }

    /// That many random letters and digits, which kx masks and remembers under the name.
    /// Under [`apply`] they are all `x`.
    pub fn random(&mut self, name: &str, length: usize) -> String {
        let key = format!("kx:random:{length}:{name}");
        if let Some(value) = data(&key).and_then(Value::as_str) {
            return value.into();
        }
        // kx answers by running the transform again, with the value among its data.
        let request = json!({"severity": "info", "message": key, "tags": {"rule": "kx-random"}});
        self.results.push(request);
        "x".repeat(length)
    }

    /// Reports a warning about a field, or about the whole object if `path` is empty.
    pub fn warn(&mut self, message: &str, path: &str) {
        self.report("warning", message, path);
    }

    /// Reports an error, which fails the run once all objects are seen.
    pub fn error(&mut self, message: &str, path: &str) {
        self.report("error", message, path);
    }

    fn report(&mut self, severity: &str, message: &str, path: &str) {
        let mut result = json!({"severity": severity, "message": message});
        if !path.is_empty() {
            result["field"] = json!({"path": path});
        }
        self.results.push(result);
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.value
    }
}

/// What a transform made of one object.
pub struct Outcome {
    /// The object, unless it was removed, and then any that were added.
    pub objects: Vec<Value>,
    /// Warnings and errors, in the KRM form.
    pub results: Vec<Value>,
}

/// Runs a transform on one object. Unit tests call this natively.
pub fn apply(transform: Transform, object: Value, config: &Value) -> Outcome {
    let mut obj = Object {
        value: object,
        removed: false,
        added: Vec::new(),
        results: Vec::new(),
    };
    if let Err(error) = transform(&mut obj, config) {
        obj.error(&error.to_string(), "");
    }
    if !obj.removed {
        obj.added.insert(0, obj.value);
    }
    Outcome {
        objects: obj.added,
        results: obj.results,
    }
}

/// Writes a line to stderr, which kx shows. `eprintln!` prints nothing on this target.
pub fn log(message: impl std::fmt::Display) {
    let _ = writeln!(stdio::stderr(), "{message}");
}

static FILES: std::sync::OnceLock<Value> = std::sync::OnceLock::new();

/// A file from the step's `files`: parsed if it is YAML or JSON, and otherwise its text.
pub fn data(name: &str) -> Option<&'static Value> {
    FILES.get()?.get(name)
}

#[doc(hidden)]
pub fn run(transform: Transform) {
    std::panic::set_hook(Box::new(|panic| log(panic)));
    if let Err(error) = serve(transform) {
        log(error);
        stdio::exit(1);
    }
}

fn serve(transform: Transform) -> Result {
    let mut lines = BufReader::new(stdio::stdin()).lines();
    let mut out = BufWriter::new(stdio::stdout());
    let header: Value = serde_json::from_str(&lines.next().ok_or("no header line")??)?;
    FILES.get_or_init(|| header["data"].clone());
    for line in lines {
        let before: Value = serde_json::from_str(&line?)?;
        let outcome = apply(transform, before.clone(), &header["config"]);
        serde_json::to_writer(&mut out, &reply(&before, outcome))?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}

fn reply(before: &Value, outcome: Outcome) -> Value {
    let mut reply = json!({});
    match outcome.objects.as_slice() {
        [after] if after == before => {}
        [after] => reply["patch"] = patch::between(before, after).into(),
        _ => reply["objects"] = outcome.objects.into(),
    }
    if !outcome.results.is_empty() {
        reply["results"] = outcome.results.into();
    }
    reply
}
