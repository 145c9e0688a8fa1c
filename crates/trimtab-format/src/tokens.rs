//! The tokens file: who may call a manager, and as what. It holds hashes, and never a token itself.

use rustc_hash::FxHashSet;
use trimtab_core::Name;

use crate::document::Node;
use crate::error::Diagnostic;
use crate::schema::{VERSION, Value, check_version, resolve_key, suggest};
use crate::writer::{Layout, Style, Writer};
use crate::{Error, Source};

/// What the tokens that trimtab makes start with, so that one is known wherever it turns up.
pub const PREFIX: &str = "trimtab_";
const HEX_DIGITS: usize = 64;
const LONGEST_NAME: usize = 64;
const KEYS: &[&str] = &["name", "role", "hosts", "tenant", "sha256"];
const ROLES: &[&str] = &["admin", "reader", "agent", "tenant"];

/// One entry of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// What events call its holder.
    pub name: String,
    /// What its holder may do.
    pub role: Role,
    /// The SHA-256 of its text, in lower-case hex.
    pub sha256: String,
}

/// What a token's holder may do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Anything.
    Admin,
    /// See everything, and change nothing.
    Reader,
    /// Run these hosts. A name that ends in `*` stands for all that start so.
    Agent(Vec<Name>),
    /// See and change this tenant's workloads.
    Tenant(Name),
}

impl Role {
    /// The word for it in the file.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Reader => "reader",
            Self::Agent(_) => "agent",
            Self::Tenant(_) => "tenant",
        }
    }

    /// Whether it may be a host's agent.
    pub fn may_run(&self, host: &str) -> bool {
        let fits = |name: &Name| name.strip_suffix('*').map_or(name == host, |start| host.starts_with(start));
        match self {
            Self::Admin => true,
            Self::Agent(hosts) => hosts.iter().any(fits),
            Self::Reader | Self::Tenant(_) => false,
        }
    }
}

impl Token {
    /// An entry, which [`add`] checks.
    pub fn new(name: impl Into<String>, role: Role, sha256: impl Into<String>) -> Self {
        Self { name: name.into(), role, sha256: sha256.into() }
    }

    fn write(&self, out: &mut Writer) {
        out.map(Layout::Inline, |out| {
            out.key("name").text(&self.name);
            out.key("role").text(self.role.as_str());
            match &self.role {
                Role::Agent(hosts) => hosts.write(out.key("hosts")),
                Role::Tenant(tenant) => tenant.write(out.key("tenant")),
                Role::Admin | Role::Reader => {}
            }
            out.key("sha256").text(&self.sha256);
        });
    }
}

/// Reads a tokens file.
pub fn read(source: &Source) -> Result<Vec<Token>, Error> {
    refuse_secrets(source)?;
    let document = source.document()?;
    let tokens = check_version(document.root()).and_then(|()| read_root(document.root()));
    document.check().map(|()| tokens.unwrap_or_default())
}

/// The text of a file with one more token. Where a line at its end does that, the rest stays as it is, comments too.
pub fn add(source: &Source, token: Token) -> Result<String, Error> {
    let old = source.text();
    let mut tokens = if old.trim().is_empty() { Vec::new() } else { read(source)? };
    if tokens.iter().any(|known| known.name == token.name) {
        let diagnostic = Diagnostic::new(format!("{} has a token named `{}` already", source.name(), token.name));
        return Err(diagnostic.help("choose another name, or delete its line to revoke it").into());
    }
    tokens.push(token);
    let fresh = text_of(&tokens);
    read(&Source::new("the new token", fresh.as_str())?).map_err(Error::without_places)?;

    let entry = fresh.lines().last().unwrap_or_default().trim_start();
    let indent =
        old.lines().find_map(|line| line.split_once("- ").map(|it| it.0).filter(|lead| lead.trim().is_empty()));
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let longer = format!("{}{newline}{}{entry}{newline}", old.trim_end(), indent.unwrap_or("  "));
    let is_right = Source::new("", longer.as_str()).and_then(|source| read(&source)).is_ok_and(|read| read == tokens);
    Ok(if is_right { longer } else { fresh })
}

fn text_of(tokens: &[Token]) -> String {
    Writer::text_of(Style::Yaml, |out| {
        VERSION.write(out.key("version"));
        out.key("tokens").list(Layout::Lines, tokens, Token::write);
    })
}

/// Any other error would show its line, in a log.
fn refuse_secrets(source: &Source) -> Result<(), Error> {
    let is_secret = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= HEX_DIGITS / 2;
    let Some(index) = source.text().lines().position(|line| line.split(PREFIX).skip(1).any(is_secret)) else {
        return Ok(());
    };
    let diagnostic = Diagnostic::new(format!("{}:{} holds a token itself", source.name(), index + 1));
    Err(diagnostic.help("this file holds only hashes; `trimtab token` adds one").into())
}

fn read_root(root: Node) -> Option<Vec<Token>> {
    // A file that an editor has only begun to save must not revoke every token.
    let Some(list) = root.get("tokens") else {
        return root.refuse("`tokens` is missing", Some("`trimtab token` makes this file".into()));
    };
    refuse_unknown_keys(root, &["version", "tokens"])?;
    if list.is_null() {
        return Some(Vec::new());
    }
    let (mut names, mut hashes) = (FxHashSet::default(), FxHashSet::default());
    let tokens = list.items()?.filter_map(|item| {
        let token = read_token(item)?;
        if !names.insert(token.name.clone()) {
            item.refuse(format!("the name `{}` is repeated", token.name), Some("rename one".into()))
        } else if !hashes.insert(token.sha256.clone()) {
            item.refuse("an earlier entry has the same `sha256`", Some("a token has one name and one role".into()))
        } else {
            Some(token)
        }
    });
    Some(tokens.collect())
}

fn refuse_unknown_keys(node: Node, known: &[&str]) -> Option<()> {
    let unknown = Vec::from_iter(node.entries()?.filter(|(key, _)| !known.contains(key)));
    unknown.iter().for_each(|&(key, value)| _ = resolve_key(key, value, known));
    unknown.is_empty().then_some(())
}

fn read_token(item: Node) -> Option<Token> {
    refuse_unknown_keys(item, KEYS)?;
    let (name, role) = (item.required("name").and_then(read_name), read_role(item));
    let sha256 = item.required("sha256").and_then(read_hash);
    Some(Token { name: name?, role: role?, sha256: sha256? })
}

/// With no `@`, it can't be taken for a caller that had no token, whom events call `USER@ADDRESS`.
fn read_name(node: Node) -> Option<String> {
    let name = String::read(node)?;
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_.:/".contains(letter));
    if is_plain && (1..=LONGEST_NAME).contains(&name.chars().count()) {
        return Some(name);
    }
    node.refuse(format!("a token's name is 1 to {LONGEST_NAME} letters, digits or any of - _ . : /"), None)
}

fn read_hash(node: Node) -> Option<String> {
    let hash = String::read(node)?.to_ascii_lowercase();
    if hash.len() == HEX_DIGITS && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Some(hash);
    }
    node.refuse(format!("a SHA-256 is {HEX_DIGITS} hexadecimal digits"), None)
}

fn read_role(item: Node) -> Option<Role> {
    let node = item.required("role")?;
    let role = match node.text("a role")? {
        "admin" => Role::Admin,
        "reader" => Role::Reader,
        "agent" => Role::Agent(read_hosts(item.required("hosts")?)?),
        "tenant" => Role::Tenant(read_nonempty(item.required("tenant")?)?),
        other => return node.refuse(format!("unknown role `{other}`"), Some(suggest(other, ROLES))),
    };
    // Whoever writes one of these means it as a limit, and it would be none.
    for (key, owner) in [("hosts", "agent"), ("tenant", "tenant")] {
        if let Some(value) = item.get(key).filter(|_| role.as_str() != owner) {
            value.refuse::<()>(format!("only the role `{owner}` takes `{key}`"), None)?;
        }
    }
    Some(role)
}

fn read_hosts(node: Node) -> Option<Vec<Name>> {
    let read_host = |node: Node| match read_nonempty(node)? {
        name if name.strip_suffix('*').unwrap_or(&name).contains('*') => node.refuse("a `*` can only end a name", None),
        name => Some(name),
    };
    let hosts: Option<Vec<_>> =
        if node.is_list() { node.children().map(read_host).collect() } else { read_host(node).map(|name| vec![name]) };
    Some(hosts?).filter(|hosts| !hosts.is_empty()).or_else(|| node.refuse("an agent needs at least one host", None))
}

fn read_nonempty(node: Node) -> Option<Name> {
    Some(Name::read(node)?).filter(|name| !name.is_empty()).or_else(|| node.refuse("the name is empty", None))
}
