use trimtab_format::tokens::{self, Role, Token};

use super::*;

fn file(text: &str) -> Source {
    Source::new("tokens.yaml", text.replace("HASH", &"a".repeat(64))).unwrap()
}

/// Never change this file: it stands for those that users have.
#[test]
fn a_tokens_file_of_version_1_is_read() {
    let tokens = tokens::read(&file(include_str!("../fixtures/tokens-v1.yaml"))).unwrap();
    let agent = Role::Agent(vec!["a*".into(), "b1".into()]);
    let roles = Vec::from_iter(tokens.iter().map(|token| &token.role));
    assert_eq!(roles, [&Role::Admin, &Role::Reader, &agent, &Role::Tenant("shop".into())]);
    assert_eq!(["a", "a17", "b1", "b17", "ba"].map(|host| agent.may_run(host)), [true, true, true, false, false]);
}

#[test]
fn a_mistake_in_a_token_names_its_line() {
    for (entry, cause) in [
        ("{name: a, role: admn, sha256: HASH}", "did you mean `admin`?"),
        ("{name: a, role: admin}", "`sha256` is missing"),
        ("{name: a, role: admin, sha256: abc}", "64 hexadecimal"),
        ("{name: a@b, role: admin, sha256: HASH}", "letters, digits"),
        ("{name: a, role: admin, tenant: shop, sha256: HASH}", "only the role `tenant`"),
        ("{name: a, role: agent, host: a1, sha256: HASH}", "did you mean `hosts`?"),
        ("{name: a, role: agent, hosts: [], sha256: HASH}", "at least one host"),
        ("{name: a, role: agent, hosts: [a*b], sha256: HASH}", "only end a name"),
        ("{name: a, role: tenant, sha256: HASH}", "`tenant` is missing"),
        ("{name: a, role: reader, sha256: HASH}, {name: b, role: admin, sha256: HASH}", "the same `sha256`"),
    ] {
        let error = tokens::read(&file(&format!("version: 1\ntokens: [{entry}]"))).unwrap_err();
        assert_says(&error.to_string(), &["tokens.yaml:2", cause]);
    }
}

#[test]
fn a_token_that_is_pasted_in_is_never_shown() {
    let error = tokens::read(&file("tokens:\n- {name: a, role: admin, sha256: trimtab_HASH}")).unwrap_err().to_string();
    assert!(error.contains("tokens.yaml:2") && !error.contains("aaaa"), "{error}");
}

#[test]
fn adding_a_token_keeps_the_comments_where_it_can_and_always_the_tokens() {
    let new = Token::new("new", Role::Agent(vec!["*".into()]), "b".repeat(64));
    for (old, keeps_text) in [
        ("# ours\ntokens:\n", true),
        ("tokens:\r\n- name: a # Ops\r\n  role: admin\r\n  sha256: HASH\r\n# end", true),
        (r#"{"tokens": [{"name": "a", "role": "admin", "sha256": "HASH"}]}"#, false),
    ] {
        let text = tokens::add(&file(old), new.clone()).unwrap();
        assert_eq!(
            tokens::read(&file(&text)).unwrap(),
            [tokens::read(&file(old)).unwrap(), vec![new.clone()]].concat()
        );
        assert_eq!(text.starts_with(file(old).text()), keeps_text, "{text}");
        assert_says(&tokens::add(&file(&text), new.clone()).unwrap_err().to_string(), &["`new` already"]);
    }
}
