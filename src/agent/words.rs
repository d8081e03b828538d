//! All the English that the loop reads.
//!
//! A word may pick an example, a hint or a strategy, cost one more question, or deny a small model
//! its `done` when what was asked for has not changed. It never permits a loss or vetoes a change.

pub const CHANGING: &str = "add append archive back build change clear combine commit compress concatenate convert \
    copy correct create cut decompress delete drop dump duplicate edit empty erase extract fix generate get gzip \
    insert link make merge modify move pack prepend put remove rename repair replace restore revert rewrite \
    save set split store strip swap symlink tag touch truncate turn unpack untar unzip update wipe write zip";
/// Of those, the ones that can just as well ask for something to be printed.
pub const CHANGING_OR_PRINTING: &str = "add convert cut dump extract generate get";
/// Orders that files cannot show to be done.
pub const BEYOND_FILES: &str = "clone compile connect download fetch install kill launch listen ping restart scan \
    send serve start stop uninstall upgrade upload";
pub const RUNNING: &str = "execute launch run serve start";
pub const ACTING: &str = "compile install kill restart sort stop";
pub const SERVING: &str = "listen listening listens serve server";
pub const STOPPING: &str = "kill stop terminate";
pub const SHOWING: &str = "cat display list print show";
pub const FINDING: &str = "find list look show";
pub const QUESTION_OPENERS: &str = "are does how is tell what what's whats when where which who why";
pub const ASKING_FOR_A_NAME: &str = "which who";
pub const ASKING_FOR_A_PLACE: &str = "where";
pub const A_FILE: &str = "file";
pub const FILES: &str = "files";
pub const DIRECTORIES: &str = "dir directory folder subfolder";
pub const DECODING: &str = "decode";
pub const A_FURTHER_STEP: &str = "backup then";
pub const ASKING: &str = "average count how percentage sum tell total what what's whats which who";
/// What is asked for may be so already.
pub const ENSURING: &str = "already ensure sure unless";
/// A file that is named soon after one of these may be meant to stay as it is.
pub const SPARING: &str = "don't dont except keep leave never not without";
pub const COPYING: &str = "backup copy duplicate keep keeping original";
pub const SAVING: &str = "put save store write";
pub const WANTING: &str = "into need want";
pub const WITHOUT_CONTENT: &str = "blank download empty touch";

/// A name after one of these is something that the task takes to exist, or only speaks of.
pub const BEFORE_A_SOURCE: &str = "add against append cat check contain containing contains copy count crack decode \
    delete edit except execute extract fix from get if ignore ignores keep like mention mentions move not of open \
    print prints read remove rename replace run say says show sort than unpack unzip use using whether with without";
pub const BEFORE_A_NAME: &str = "a an empty existing file folder directory dir my new our script the";
pub const BETWEEN_NAMES: &str = "and or";
pub const AFTER_A_NAME: &str = "and containing in that to which with";
pub const BEFORE_A_VERB: &str = "also and but first just kindly now please pls plz so then u you";
pub const ONLY_IN_ENGLISH: &str = "can could for from me of please the to would you";
pub const STOP_WORDS: &str = "a all an and are as at be by can do does for from has have here i in into is it its me \
    my not of on please so that the their them there they this to was we were with you";

pub const FAULTS: &str = "bug broken correct crashes fails fix repair wrong";
pub const TESTS: &str = "pytest test tests unittest";
pub const PASSING: &str = "green pass passes passing";
pub const MENDING: &str = "change correct edit fix get make mend modify repair sort turn";
pub const GIT: &str = "branch commit commits git merge repo repository tag";
pub const FORMATS: &str = "bom crlf dos encoding endings lf newline unix utf-8 utf8 windows";
/// A question with one of these is about a file as text, and not as a table.
pub const MEASURES: &str = "big bytes characters line lines size words";
pub const WHOLE_FILES: &str = "archive back backup chmod chown compress convert copy empty encode executable file gzip \
    link move permissions read-only rename split zip";
/// One with these is about a file itself, and not about what it says.
pub const METADATA: &str =
    "checksum group hash md5 mode modified owned owner owns path permissions sha256 where";
pub const OTHER_THAN_SETTING: &str = "add append back backup cat commit copy delete drop grep insert move print \
    reload remove rename restart run show sort start";

pub const PARTS_OF_A_TABLE: &str = r"(?i)\b(rows?|col(umn|onne)\w*|entr(y|ies)|records?|d[eo]dup\w*|duplicate[sd]|sort\w*|zeilen?|spalten?|filas?|lignes?)\b|[行列]";
pub const A_TIME: &str =
    r"(?i)\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|month|year|week|quarter)|[^\x00-\x7f]";
pub const A_TOTAL_FOR_EACH: &str = r"(?i)\b(totals?|sum|count) (\w+ )?(per|for each)\b";
pub const THOSE_ROWS: &str = "them these those";
pub const ONE_MORE: &str = r"\b(add|again|also|another|same|too)\b";
pub const THE_ORIGINAL: &str = r"(?i)\b(origin\w*|source|(main|first|full) (file|one|list))\b|原";
pub const THE_NEW_FILE: &str =
    r"(?i)\b(it|there|(that|this|new) (file|one)|the copy|neue[nr]?|nuevo|nouveau)\b";
pub const UNDOING: &str = r"(?i)\b(undo|revert|roll ?back|rückgängig|deshaz|deshacer|annule)|撤[销消]|\b(take|put) (it|that|them) back";
/// A request to undo that has no other words than these needs no model.
pub const AROUND_UNDOING: &str = "again all can change changes could did it just last no nope oops ops please pls \
    task that this ugh wait what whoops you";
pub const EXPLAINING: &str = r"(?i)\bhow (do|would|can|could|should|to)\b|\bexplain|\bjust tell\b";
pub const GIVE_ME: &str = r"(?i)\bgive (me|us|the)\b|\badd up\b";
pub const IN_PLACE: &str = r"(?i)\bin[- ]?place\b";
pub const A_COMPLAINT: &str = r"(?is)\b(meant|ought|should|supposed)\b.*\b(but|instead|yet)\b";
pub const A_NUMBER: &str =
    r"(?i)\bhow (many|much)\b|^(count|number of)\b|\b(the|what) (average|mean|percentage|sum|total)\b";
pub const ONE_THING: &str =
    r"(?i)\b(who was|who did|most|least|(?:high|low|larg|small|bigg|long|short|fast|slow|old|new)est)\b";
pub const MANY_THINGS: &str = "all each every list per top";
pub const A_SCRIPT: &str = r"(?i)\ban? (\w+ ){0,3}(program|script)\b";
pub const DISPOSING: &str = r"(?i)\b(delete|remove|rename|move) (it|them)\b";
pub const A_NAMED_THING: &str = r"^(file|folder|directory|dir|script|symlink|link) (called|named)$";
pub const FIX_IT: &str = r"(?i)\b(fix|mend|repair|sort (\w+ )?out)\b";
pub const A_WRONG_TEST: &str = r"(?i)\b(expect\w*|assert\w*|tests?(_\w+\.\w+)?)( \w+){0,2} (is|are) (wrong|outdated|out of date|incorrect|stale)";
pub const RUN_IT: &str = r"(?i)\b(run|execute) (it|the script)( again)?[.!]?\s*$";
pub const A_PLACEHOLDER: &str = r"(?i)(^|/)(path/to|your[_-]\w+)(/|$)";

// These are a model's words.
pub const DESTROYING: &str = "clear delete discard empty overwrite remove replace reset restore revert";
pub const EDITING: &str = "add append edit";
pub const SHORTENING: &str = "filter trim";
pub const MOVING: &str = "compress move rename";
pub const BY_AGE: &str = r"(?i)\b(day|week|month|year)s?\b|\b(old|new)e(r|st)\b|\brecent";
pub const BY_SIZE: &str = r"(?i)(\b|\d)[kmg]i?b\b|\b(bigg|larg|small)e(r|st)\b";
pub const BY_SAMENESS: &str = r"(?i)\b(duplicates|dupes|identical)\b";
pub const BY_TRACKING: &str = r"(?i)\b(un)?track(ed|ing)\b";
pub const ANNOUNCING: &str = r"(?ix) (?: ^ | [^a-z] ) (?:
    let(?:'s|\ us|\ me) \s
  | (?:i|we) (?: 'll | \ will | \ shall | \ (?:now\ )?need\ to | (?:'m|'re|\ am|\ are) \ (?:now\ )? (?:going|about) \ to ) \s
  | (?:the\ )?next\ step\ is | (?:proceeding|moving\ on)\ (?:to|with) )";
pub const OFFERING: &str = r"(?i)let (me|us) know|(if|should|when) you|happy to|glad to|be here";
pub const GIVING_UP: &str = r"(?i)(?:^|[^a-z])(?:I (?:can ?not|can['’]t|(?:am|was) unable to) (?:do|complete|finish)|task (?:is not|cannot be) (?:complete|done|finished|possible))";
