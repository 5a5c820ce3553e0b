//! Whatever the commands file says, an agent's value is one plain word or a person is asked.
//! The input is that value, then the file.

use sallyport_commands::Commands;
use sallyport_policy::Login;
use serde_json::{Map, Value};

const HOST_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILM+rvN+ot98qgEN796jTiQfZfG1KaT0PtFDJ/XFSqti";

pub fn check(text: &str) {
    let Some((value, file)) = text.split_once('\n') else {
        return;
    };
    let commands = match Commands::parse(file) {
        Ok(commands) => commands,
        Err(fault) => return assert!(!fault.problem.is_empty()),
    };
    let Value::Array(listed) = commands.listing() else {
        panic!("the listing is no list")
    };
    assert!(!listed.is_empty());
    for command in listed {
        let values = command["values"]
            .as_array()
            .expect("each command lists its values");
        let arguments: Value = values
            .iter()
            .filter_map(|pair| Some((pair[0].as_str()?, value)))
            .collect();
        let call = Map::from_iter([
            ("command".into(), command["name"].clone()),
            ("arguments".into(), arguments),
        ]);
        let Ok(chosen) = commands.choose(&call) else {
            assert!(!values.is_empty(), "a listed command cannot be chosen");
            continue;
        };
        let is_plain = !value.starts_with('-')
            && value
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._/:@+=-".contains(&byte));
        assert!(values.is_empty() || is_plain || command["asks"] == true);

        // The appliance's names are no more to be trusted than the agent's. No valid file holds this space.
        let login = Login {
            account: "a\u{a0}b".into(),
            asset: "db".into(),
            address: Some("db.test".into()),
            port: 22,
            host_key: Some(HOST_KEY.into()),
            is_by_key: false,
        };
        if let Ok(intent) = chosen.intent(&login) {
            assert_eq!(intent.needs_yes, command["asks"]);
            assert!(values.is_empty() || intent.line.contains(value));
            assert!(
                !intent.line.contains('\u{a0}'),
                "the account reached the line"
            );
        }
    }
}
