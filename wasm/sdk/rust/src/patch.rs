//! Finds the RFC 6902 patch from one value to another.

use serde_json::{json, Value};

pub fn between(before: &Value, after: &Value) -> Vec<Value> {
    let mut operations = Vec::new();
    compare(before, after, "", &mut operations);
    operations
}

fn compare(before: &Value, after: &Value, path: &str, out: &mut Vec<Value>) {
    let field = |key: &str| format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            for key in before.keys().filter(|key| !after.contains_key(*key)) {
                out.push(json!({"op": "remove", "path": field(key)}));
            }
            for (key, new) in after {
                match before.get(key) {
                    Some(old) if old == new => {}
                    Some(old) => compare(old, new, &field(key), out),
                    None => out.push(json!({"op": "add", "path": field(key), "value": new})),
                }
            }
        }
        (Value::Array(before), Value::Array(after)) => compare_lists(before, after, path, out),
        _ => out.push(json!({"op": "replace", "path": path, "value": after})),
    }
}

/// Items that follow an insertion or a removal are left alone, so that they keep their comments.
fn compare_lists(before: &[Value], after: &[Value], path: &str, out: &mut Vec<Value>) {
    let backwards = before.iter().rev().zip(after.iter().rev());
    let tail = backwards.take_while(|(old, new)| old == new).count();
    let (before, after) = (&before[..before.len() - tail], &after[..after.len() - tail]);
    for (i, new) in after.iter().enumerate() {
        match before.get(i) {
            Some(old) if old == new => {}
            Some(old) => compare(old, new, &format!("{path}/{i}"), out),
            None => out.push(json!({"op": "add", "path": format!("{path}/{i}"), "value": new})),
        }
    }
    for i in (after.len()..before.len()).rev() {
        out.push(json!({"op": "remove", "path": format!("{path}/{i}")}));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_keys_and_follows_list_items() {
        let before = json!({"a/b": 1, "c~": 2, "shrinks": [1, 2, 3], "grows": [1, 3]});
        let after = json!({"a/b": 2, "shrinks": [1, 3], "grows": [1, 2, 3]});
        assert_eq!(
            between(&before, &after),
            [
                json!({"op": "remove", "path": "/c~0"}),
                json!({"op": "replace", "path": "/a~1b", "value": 2}),
                json!({"op": "remove", "path": "/shrinks/1"}),
                json!({"op": "add", "path": "/grows/1", "value": 2}),
            ]
        );
    }
}
