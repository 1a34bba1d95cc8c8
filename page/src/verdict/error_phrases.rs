//! The vocabulary of "not found", error and maintenance pages, in lower case.

/// Words that can precede a message, or form a whole headline, without adding a subject.
#[rustfmt::skip]
pub const INTERJECTIONS: &[&str] = &[
    "404", "410", "500", "502", "503", "504", "http", "http status", "error", "errors occurred",
    "error page", "error code", "server error", "application error", "database error",
    "system error", "fatal error", "unexpected error", "runtime error", "maintenance", "oops",
    "ooops", "oooops", "whoops", "woops", "uh oh", "uh-oh", "oh no", "hmm", "sorry", "we're sorry",
    "we are sorry", "but", "unfortunately", "it looks like", "looks like", "it seems",
    "it seems that", "it appears", "fehler", "fehlerseite", "wartung", "ups", "hoppla", "leider",
    "entschuldigung", "erreur", "oups", "désolé", "désolés", "mais", "vaya", "lo sentimos", "pero",
    "mantenimiento", "errore", "ops", "spiacenti", "manutenzione", "erro", "desculpe", "manutenção",
    "fout", "oeps", "helaas", "onderhoud", "błąd", "niestety", "przepraszamy", "hata", "üzgünüz",
    "ошибка", "упс", "извините", "к сожалению", "помилка", "错误", "錯誤", "抱歉", "很抱歉",
    "对不起", "エラー", "申し訳ありません", "申し訳ございません", "오류", "죄송합니다", "خطأ",
    "عذرا", "maaf",
];

/// What may follow a predicate in its clause.
#[rustfmt::skip]
pub const CLAUSE_SUFFIXES: &[&str] = &[
    "or ", "on this ", "on our ", "on the server", "at this ", "at the moment", "here", "anymore",
    "any more", "right now", "for now", "currently", "due to", "because", "while ", "when ",
    "during ", "processing", "loading", "rendering", "fetching", "and we", "and will", "and should",
    "until ", "please", "mode", "in progress", "error", "with status", "werden", "mehr", "oder ",
    "auf diesem", "ou ", "plus", "sur ce", "lors ", "pendant", "o ", "en este", "al ", "più",
    "durante", "mais", "ao ", "meer", "of is", "lub ", "или ", "на этом", "при ",
];

/// What a "not found" message is about.
#[rustfmt::skip]
pub const NOT_FOUND_SUBJECTS: &[&str] = &[
    "page", "webpage", "url", "file", "document", "resource", "content", "article", "post",
    "product", "item", "listing", "video", "link", "address", "profile", "user", "account", "job",
    "topic", "thread", "story", "site", "website", "object", "what you", "seite", "webseite",
    "datei", "dokument", "inhalt", "artikel", "beitrag", "produkt", "fichier", "contenu", "produit",
    "página", "pagina", "archivo", "contenido", "conteúdo", "artículo", "produto", "contenuto",
    "prodotto", "sida", "siden", "sivu", "stron", "stránk", "sayfa", "halaman", "trang", "страниц",
    "сторінк", "файл", "документ", "товар", "页面", "网页", "文件", "内容", "文章", "頁面", "網頁",
    "ページ", "記事", "ファイル", "페이지", "الصفحة", "पेज", "पृष्ठ",
];

/// States that its subject is missing.
#[rustfmt::skip]
pub const NOT_FOUND_PREDICATES: &[&str] = &[
    "not found", "not be found", "cannot be found", "can't be found", "couldn't be found",
    "wasn't found", "does not exist", "doesn't exist", "doesn't seem to exist", "no longer exists",
    "no longer available", "isn't available", "is not available", "has been removed",
    "has been deleted", "have been removed", "was removed", "was deleted", "has gone missing",
    "nothing was found", "nicht gefunden", "existiert nicht", "existiert leider nicht",
    "gibt es nicht", "gibt es leider nicht", "nicht mehr verfügbar", "introuvable", "non trouvée",
    "non trouvé", "n'existe pas", "n'existe plus", "pas été trouvée", "no encontrada",
    "no encontrado", "no existe", "no se encuentra", "no se ha encontrado", "no fue encontrada",
    "non trovata", "non trovato", "non esiste", "non è stata trovata", "não encontrada",
    "não encontrado", "não foi encontrada", "não existe", "niet gevonden", "bestaat niet",
    "hittades inte", "kunde inte hittas", "finns inte", "ikke fundet", "ikke funnet", "ei löytynyt",
    "nie istnieje", "nie została znaleziona", "nie znaleziona", "nenalezena", "nebyla nalezena",
    "bulunamadı", "tidak ditemukan", "không tồn tại", "не найдена", "не найден", "не существует",
    "не знайдено", "未找到", "不存在", "找不到", "没有找到", "見つかりません", "存在しません",
    "찾을 수 없", "존재하지 않", "غير موجودة", "नहीं मिला",
];

/// The same, with the subject after it.
#[rustfmt::skip]
pub const NOT_FOUND_VERBS: &[&str] = &[
    "can't find", "cannot find", "couldn't find", "could not find", "can't seem to find",
    "couldn't locate", "unable to find", "no such", "ne trouvons pas", "n'avons pas trouvé",
    "impossible de trouver", "no encontramos", "no se encontró", "no se ha encontrado",
    "no pudimos encontrar", "no podemos encontrar", "no hemos encontrado", "no se puede encontrar",
    "impossibile trovare", "não encontramos", "não foi possível encontrar", "nie znaleziono",
    "nie ma takiej", "không tìm thấy", "找不到", "未找到", "无法找到", "没有找到",
];

/// What an error message is about.
#[rustfmt::skip]
pub const ERROR_SUBJECTS: &[&str] = &[
    "site", "website", "server", "service", "page", "app", "system", "store", "shop", "database",
    "data", "content", "request", "your ", "seite", "webseite", "dienst", "daten", "sitio",
    "página", "servicio", "sito", "pagina", "stron", "serwis", "сайт", "сервис", "сервер", "الموقع",
    "situs", "서비스", "시스템", "서버", "사이트",
];

/// Whole words that can stand before a predicate without naming another subject.
#[rustfmt::skip]
pub const FUNCTION_WORDS: &[&str] = &[
    "a", "an", "the", "we", "we're", "we'll", "will", "should", "it", "there", "is", "are", "has",
    "have", "could", "currently", "temporarily", "now", "briefly", "down", "for", "undergoing",
    "performing", "scheduled", "planned", "unexpected", "unknown", "internal", "client-side",
    "server-side", "es", "ist", "ein", "wir", "sind", "leider", "unerwarteter", "une", "un", "nous",
    "sommes", "est", "actuellement", "se", "ha", "estamos", "está", "si", "è", "um", "er", "een",
    "ведутся", "идут", "проводятся", "временно",
];

/// States that its subject has failed or is in maintenance.
#[rustfmt::skip]
pub const ERROR_PREDICATES: &[&str] = &[
    "something went wrong", "something has gone wrong", "something's gone wrong", "something broke",
    "error occurred", "error has occurred", "problem occurred", "problem has occurred",
    "exception has occurred", "encountered an error", "encountered an unexpected error",
    "been an error", "been a critical error", "was an error", "was a problem",
    "internal server error", "internal error", "bad gateway", "gateway timeout", "gateway time-out",
    "service unavailable", "temporarily unavailable", "currently unavailable", "temporarily down",
    "temporarily offline", "currently offline", "is offline", "is down", "technical difficulties",
    "failed to load", "not be loaded", "couldn't be loaded", "request failed", "connection failed",
    "connection error", "too many connections", "under maintenance", "down for maintenance",
    "closed for maintenance", "offline for maintenance", "undergoing maintenance",
    "performing maintenance", "performing some maintenance", "doing some maintenance",
    "scheduled maintenance", "planned maintenance", "site maintenance", "maintenance mode",
    "maintenance in progress", "be back soon", "be back shortly", "be right back",
    "fehler aufgetreten", "fehler ist aufgetreten", "etwas ist schiefgelaufen",
    "etwas ist schief gelaufen", "ist etwas schiefgelaufen", "da ist etwas schief",
    "interner serverfehler", "wartungsarbeiten", "wartungsmodus", "vorübergehend nicht verfügbar",
    "vorübergehend nicht erreichbar", "derzeit nicht verfügbar", "nicht geladen", "bald wieder da",
    "gleich wieder da", "erreur est survenue", "erreur s'est produite", "erreur interne du serveur",
    "en maintenance", "maintenance en cours", "temporairement indisponible",
    "momentanément indisponible", "service indisponible", "algo salió mal", "algo ha salido mal",
    "ocurrido un error", "ocurrió un error", "producido un error", "produjo un error",
    "error interno del servidor", "en mantenimiento", "servicio no disponible", "volvemos pronto",
    "qualcosa è andato storto", "verificato un errore", "errore interno del server",
    "in manutenzione", "algo deu errado", "algo correu mal", "ocorreu um erro",
    "erro interno do servidor", "em manutenção", "temporariamente indisponível", "iets misgegaan",
    "ging iets mis", "fout opgetreden", "in onderhoud", "något gick fel", "noget gik galt",
    "noe gikk galt", "coś poszło nie tak", "wystąpił błąd", "przerwa techniczna", "prace serwisowe",
    "bir hata oluştu", "bir şeyler ters gitti", "bakımdayız", "terjadi kesalahan", "đã xảy ra lỗi",
    "что-то пошло не так", "произошла ошибка", "внутренняя ошибка сервера", "технические работы",
    "техническое обслуживание", "техническом обслуживании", "временно недоступен",
    "щось пішло не так", "сталася помилка", "出错了", "发生错误", "發生錯誤", "服务器错误",
    "服务器内部错误", "维护中", "正在维护", "系统维护", "維護中", "加载失败", "載入失敗",
    "エラーが発生", "問題が発生", "メンテナンス中", "読み込みに失敗", "오류가 발생", "문제가 발생",
    "점검 중", "점검중", "حدث خطأ", "تحت الصيانة",
];

/// Starts an error message; the object that failed follows.
#[rustfmt::skip]
pub const ERROR_PREFIXES: &[&str] = &[
    "failed to load", "failed to fetch", "failed to retrieve", "failed to connect",
    "could not load", "couldn't load", "can't load", "cannot load", "unable to load",
    "unable to fetch", "unable to retrieve", "could not fetch", "couldn't fetch",
    "could not connect to", "can't connect to", "cannot connect to", "unable to connect to",
    "loading failed", "establishing a database connection", "briefly unavailable", "beim laden",
    "beim aufbau einer datenbankverbindung", "impossible de charger", "échec du chargement",
    "lors du chargement", "al cargar", "no se pudo cargar", "no se pudieron cargar",
    "no se han podido cargar", "impossibile caricare", "falha ao carregar", "ao carregar",
    "não foi possível carregar", "nie udało się załadować", "не удалось загрузить", "无法加载",
];

/// Parts of a page whose failure leaves its content intact.
#[rustfmt::skip]
pub const SECONDARY_RESOURCES: &[&str] = &[
    "more", "comment", "image", "video", "player", "map", "widget", "ads", "preview", "recommend",
    "related", "notification",
];

/// How the output of a language runtime, a framework or a database driver starts.
#[rustfmt::skip]
pub const RUNTIME_ERROR_PREFIXES: &[&str] = &[
    "traceback (most recent call last)", "fatal error: ", "parse error: ", "php fatal error",
    "warning: mysql", "warning: pg_", "warning: require", "sqlstate[", "pdoexception", "uncaught ",
    "unhandled exception", "an unhandled exception", "exception in thread", "java.lang.",
    "server error in '", "server error (500)", "whitelabel error page",
    "unexpected application error", "you have an error in your sql", "connection failed: ",
    "access denied for user '", "microsoft ole db provider", "upstream connect error",
    "no healthy upstream",
];

/// Labels in a debug page or a stack trace.
#[rustfmt::skip]
pub const STACK_TRACE_LABELS: &[&str] = &[
    "traceback", "stack trace", "stacktrace", "backtrace", "exception type", "exception details",
    "root cause",
];

/// What an error page tells its visitor: an apology, a cause, or what to do next.
#[rustfmt::skip]
pub const RECOVERY_PHRASES: &[&str] = &[
    "looking for", "you requested", "requested url", "requested page", "homepage", "home page",
    "go home", "back home", "back to", "go back", "go to ", "return to", "try again",
    "try one of", "try these", "links below", "search box", "you typed", "you pasted",
    "try a search", "try searching", "try refreshing", "retry", "reload", "refresh the",
    "check back", "come back", "be back", "back online", "check the url", "check the address",
    "mistyped", "link you", "been moved", "have moved", "been removed", "apolog", "sorry",
    "inconvenience", "your patience", "working on", "working to", "been notified", "administrator",
    "contact support", "startseite", "zurück zur", "später", "erneut", "gesuchte", "angeforderte",
    "entschuldig", "verständnis", "accueil", "réessay", "vous cherchez", "vous recherchez", "excus",
    "de retour", "inicio", "página principal", "volver", "inténtalo", "inténtelo", "más tarde",
    "que buscas", "disculp", "torna ", "riprova", "stai cercando", "scusiamo", "página inicial",
    "voltar", "tente novamente", "desculp", "terug naar", "opnieuw", "startsidan", "forsiden",
    "stronę główną", "strony głównej", "spróbuj", "przepraszamy", "ana sayfa", "tekrar dene",
    "beranda", "trang chủ", "главную", "попробуйте", "извинени", "головну", "首页", "首頁", "返回",
    "稍后", "稍後", "重试", "抱歉", "トップ", "ホーム", "お探し", "しばらく", "ご迷惑", "홈으로",
    "메인으로", "다시 시도", "죄송", "الرئيسية",
];

/// Addresses the visitor, or speaks for the site.
#[rustfmt::skip]
pub const ADDRESS_PHRASES: &[&str] = &[
    "you", "we ", "we'", "our ", "please", "sie ", "wir ", "bitte", "vous", "nous", "veuillez",
    "por favor", "вы ", "мы ", "пожалуйста", "您", "请",
];

/// What an author writes about an error, and an error page does not.
#[rustfmt::skip]
pub const DISCUSSION_PHRASES: &[&str] = &[
    "indicates", "occurs when", "happens when",
    "appears when", "is returned", "is raised", "is shown", "is displayed", "is sent", "is served",
    "is rendered", "how to fix", "how to re", "customi", "a server", "a client",
    "client error", "a user", "a visitor", "days ago",
    "hours ago", "for example", "by default", "to reproduce", "expected behavio", "posted by",
    "posted on", "replies", "replied", "commented", "opened this", "wrote", "i get", "i got",
    "i see", "i have", "i keep", "i tried", "i upgraded", "i'm getting", "i'm seeing",
    "i am getting", "when i ", "my ", "we get", "we see", "anyone", "any idea",
    "past incidents", "incident history", "statuscode", "bekomme ich",
    "ich bekomme", "ich habe", "indique", "j'ai ", "j'obtiens", "indica ",
    "tengo ", "означает", "указывает", "у меня", "状态码", "意味", "ステータスコード", "상태 코드",
];

/// What an author writes about an error, and an error page does only beside an apology.
#[rustfmt::skip]
pub const EXPLANATION_PHRASES: &[&str] = &[
    "means that", "means the", "this means", "clients", "servers", "browsers", "search engine",
    "operational", "uptime", "bedeutet", "signifie", "significa",
];

/// Apologizes, or refers to the visitor's own request. A reference manual does neither.
#[rustfmt::skip]
pub const APOLOGY_PHRASES: &[&str] = &[
    "sorry", "apolog", "inconvenience", "your patience", "please try again", "you requested",
    "you are looking for", "you were looking for", "you're looking for", "we couldn't find",
    "we could not find", "we can't find", "we cannot find", "we'll be back", "we will be back",
    "our servers", "leider", "entschuldig", "désolé", "vous cherchez", "lo sentimos", "disculp",
    "spiacenti", "desculp", "извини", "抱歉", "申し訳", "죄송",
];

/// Occurs in an article about an error, and not in a site's footer or teasers.
#[rustfmt::skip]
pub const ERROR_TOPICS: &[&str] = &[
    "404", "410", "500", "502", "503", "504", "error", "not found", "status", "server", "request",
    "response", "maintenance", "fehler", "erreur", "erro", "ошибк", "错误", "エラー", "오류",
];

/// In the headline or message of a search page or an empty list.
#[rustfmt::skip]
pub const SEARCH_PHRASES: &[&str] = &[
    "search", "result", "match", "any ", "suche", "ergebnis", "treffer", "recherche", "résultat",
    "búsqueda", "busca:", "ricerca", "risultat", "pesquisa", "zoek", "wynik", "поиск", "результат",
    "запросу", "搜索", "结果", "相关", "検索", "검색",
];
