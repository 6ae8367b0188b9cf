//! Changes all that a finished page says, whichever section said it.

use maud::html;

/// The attributes that a person can see or hear.
const SPOKEN: [&str; 3] = [" title=\"", " aria-label=\"", " alt=\""];

/// `page` with `change` applied to each text. It relies on `<`, `>` and `"` being escaped in every text and value.
pub(crate) fn with_texts_changed(page: &str, mut change: impl FnMut(&str) -> String) -> String {
    let mut changed = |escaped: &str| html! { (change(&unescaped(escaped))) }.into_string();
    let mut result = String::with_capacity(page.len());
    for part in page.split('<').skip(1) {
        let (tag, text) = part.split_once('>').unwrap_or((part, ""));
        result.push('<');
        let mut is_spoken = false;
        for piece in tag.split_inclusive('"') {
            match piece.strip_suffix('"').filter(|_| is_spoken) {
                Some(value) => result += &(changed(value) + "\""),
                None => result += piece,
            }
            is_spoken = SPOKEN.iter().any(|attribute| piece.ends_with(attribute));
        }
        result.push('>');
        if tag == "style" || text.trim().is_empty() {
            result += text;
        } else {
            result += &changed(text);
        }
    }
    result
}

fn unescaped(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_change_and_markup_does_not() {
        let page = r#"<style>a>b{}</style><p class="a" title="a &quot;b">a &lt;b&gt; &amp;lt;</p>"#;
        let changed = r#"<style>a>b{}</style><p class="a" title="A &quot;B">A &lt;B&gt; &amp;LT;</p>"#;
        assert_eq!(with_texts_changed(page, str::to_uppercase), changed);
    }
}
