//! What walls and shells say, in lower case. No phrase decides anything alone.

/// With one of [`CHECKED`] after it, a check on the visitor is under way or is asked for.
pub const VERIFYING: &[&str] = &[
    "checking",
    "verifying",
    "validating",
    "confirming",
    "securing",
    "making sure",
    "making certain",
    "we verify",
    "we check",
    "we confirm",
    "verify you",
    "verify that you",
    "confirm you",
    "confirm that you",
    "prove you",
    "prove that you",
    "make sure you",
    "know you",
];
pub const CHECKED: &[&str] = &[
    " browser",
    " connection",
    "your request",
    " device",
    "this visit",
    " human",
    "robot",
    "a bot",
];

/// The same in one phrase.
pub const CHECKING: &[&str] = &[
    "verify your browser",
    "complete the security check",
    "request is being verified",
    "detected unusual traffic",
    "your browser will redirect",
    "проверка браузера",
    "проверяем ваш браузер",
    "проверка вашего браузера",
    "вы не робот",
    "browser wird überprüft",
    "browser wird geprüft",
    "überprüfung ihres browsers",
    "vérification de votre navigateur",
    "comprobando tu navegador",
    "comprobando su navegador",
    "verificando tu navegador",
    "verificando su navegador",
    "verificando seu navegador",
    "controllo del browser",
    "controleren uw browser",
    "tarayıcınız kontrol",
    "正在检查您的浏览器",
    "ブラウザを確認",
    "브라우저를 확인",
];

/// What a check is called. Essays and airports use these words too, so they count only as the
/// whole of a headline.
pub const CHECK_NAMES: &[&str] = &[
    "human verification",
    "bot verification",
    "browser verification",
    "browser check",
    "security check",
    "security verification",
    "bot check",
    "ddos protection",
    "are you a robot",
    "are you human",
    "are you a human",
    "robot or human",
    "pardon our interruption",
    "waiting room",
    "captcha",
    "安全验证",
    "人机验证",
];

/// Parts of the words with which a wall explains itself.
pub const SCREENING: &[&str] =
    &["verif", "check", "secur", "safe", "protect", "browser", "robot", "bots", "automat", "block"];

/// Words of a headline that discusses its subject, as in "Why sites keep checking your browser".
pub const TOPICAL: &[&str] =
    &["how", "why", "what", "fix", "fixing", "explained", "guide", "bypass"];

/// Content is on its way.
pub const LOADING: &[&str] = &[
    "loading",
    "now loading",
    "redirecting",
    "you are being redirected",
    "initializing",
    "initialising",
    "fetching",
    "wird geladen",
    "lädt",
    "chargement",
    "cargando",
    "carregando",
    "caricamento",
    "ładowanie",
    "загрузка",
    "加载中",
    "正在加载",
    "載入中",
    "読み込み中",
    "로딩",
];

/// The visitor is asked to wait.
pub const PATIENCE: &[&str] = &[
    "just a moment",
    "just a second",
    "one moment",
    "please wait",
    "please stand by",
    "hold on",
    "hang on",
    "hold tight",
    "hang tight",
    "bitte warten",
    "einen moment",
    "veuillez patienter",
    "un instant",
    "un momento",
    "even geduld",
    "подождите",
    "请稍候",
    "お待ちください",
];

/// With the word "JavaScript", these make a notice that scripts are needed.
pub const NEEDS_SCRIPTS: &[&str] = &[
    "enable",
    "turn on",
    "turn javascript on",
    "require",
    "disabled",
    "need",
    "without",
    "activ",
    "aktiv",
    "habilit",
    "abilit",
    "включ",
    "启用",
    "有効",
];

/// As the whole of a headline: the visitor is turned away.
pub const DENIED: &[&str] = &[
    "access denied",
    "access to this page has been denied",
    "you have been blocked",
    "you've been blocked",
    "request blocked",
    "request rejected",
    "blocked",
    "bot detected",
    "your request has been blocked",
    "request unsuccessful",
    "403 forbidden",
    "доступ запрещен",
    "доступ запрещён",
    "zugriff verweigert",
    "accès refusé",
    "acceso denegado",
];
pub const THROTTLED: &[&str] =
    &["too many requests", "429 too many requests", "rate limit exceeded"];

/// What a person is told to do with a button or a box.
pub const GESTURES: &[&str] = &[
    "press & hold",
    "press and hold",
    "click and hold",
    "hold the button",
    "slide to",
    "drag the slider",
];

/// The label of a box or button that only a person should press.
pub const HUMAN_CLAIMS: &[&str] =
    &["human", "not a robot", "not a bot", "не робот", "kein roboter"];

/// An error page that only explains its status.
pub const PLAIN_ERRORS: &[&str] = &[
    "unauthori",
    "forbidden",
    "denied",
    "permission",
    "log in",
    "login",
    "sign in",
    "too many",
    "rate limit",
    "slow down",
    "unavailable",
    "maintenance",
    "error",
    "try again",
    "back soon",
    "accepted",
    "not allowed",
];
