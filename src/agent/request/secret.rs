//! Whether a file looks as if it holds a secret. Its text then reaches the model only if the model reads it.

/// `text` is None for a binary file.
pub fn looks_secret(path: &str, text: Option<&str>) -> bool {
    let by_name = regex!(
        r"(?i)(^|/)(\.env(\.[^/]*)?|\.netrc|\.pgpass|\.htpasswd|g?shadow-?|id_[a-z0-9_]+)$|secret|credential"
    );
    let private_key = regex!(r"-----BEGIN [A-Z ]*PRIVATE KEY|PuTTY-User-Key-File|AGE-SECRET-KEY-");
    let in_a_url = regex!(r"://[^\s/:@]+:[^\s/@$]+@");
    // A literal value, as against a variable or a call.
    let assigned = regex!(
        r#"(?im)(pass(word|wd|phrase)|secret|token|(api|access|secret|private|auth)[_-]?key)["']?\s*[=:]\s*(["'][^"'\s$]{4,}["']|[^\s"'$(\[{,;]{4,}\s*$)"#
    );
    let in_a_column = regex!(r#"(?i)\A[^\n]*[,;\t]"?(password|secret|token|api[_ ]?key)"?([,;\t]|\r?\n)"#);
    by_name.is_match(path)
        || text.is_some_and(|text| {
            [private_key, in_a_url, assigned, in_a_column].iter().any(|sign| sign.is_match(text))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_text_that_only_speaks_of_them() {
        for (path, text, is_secret) in [
            ("app/.env", "A=1", true),
            (".env.local", "A=1", true),
            (".ssh/id_ed25519", "", true),
            (".ssh/id_ed25519.pub", "ssh-ed25519 AAAA", false),
            ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----", true),
            ("prod.conf", "port=1\r\nDB_PASSWORD=hunter2\r\n", true),
            ("a.json", r#"{"apiKey": "abcd1234"}"#, true),
            ("a.yml", "url: pg://ada:hunter2@db/main", true),
            ("users.csv", "name;Password;age\nada;x;3", true),
            ("staging.env", "DB_HOST=db\nURL=pg://db:5432/main", false),
            ("auth.log", "Failed password for admin", false),
            ("sshd_config", "PasswordAuthentication yes", false),
            ("a.py", "token = read_token()\npassword = os.environ['P']", false),
            ("a.sh", "TOKEN=$1\nPASSWORD=\"$2\"", false),
        ] {
            assert_eq!(looks_secret(path, Some(text)), is_secret, "{path}");
        }
    }
}
