//! The vocabulary of consent dialogs, in lower case.

/// What a consent dialog is about.
#[rustfmt::skip]
pub const CONSENT_TOPICS: &[&str] = &[
    "cookie", "consent", "personal data", "your data", "your privacy", "tracking",
    "information on a device",
    "information on your device", "personalised ad", "personalized ad", "einwillig", "zustimm",
    "personenbezogen", "datenschutz", "données personnelles", "traceurs", "vie privée",
    "datos personales", "privacidad", "consens", "dati personali", "dados pessoais", "toestemming",
    "persoonsgegevens", "kakor", "samtyck", "samtykke", "eväste", "ciastecz", "zgod", "çerez",
    "куки", "согласи", "クッキー", "同意", "쿠키", "동의",
];

/// In the label of a control that gives or refuses consent.
#[rustfmt::skip]
pub const DECISION_PHRASES: &[&str] = &[
    "reject", "decline", "refus", "ablehnen", "rechaz", "rifiut", "weiger", "отклонить", "拒否",
    "拒绝", "accept", "agree", "allow", "i consent", "consent and", "got it", "akzeptier",
    "zustimm", "einverstanden", "einwillig", "annehmen", "erlauben", "zulassen", "autoriser",
    "acept", "permitir", "accett", "acconsent", "aceit", "concordo", "akkoord", "toestaan",
    "godkänn", "godta", "tillad", "hyväksy", "akceptuj", "zaakceptuj", "zgadzam", "souhlas",
    "přijmout", "kabul", "принять", "принимаю", "согласен", "соглашаюсь", "прийняти", "同意",
    "接受", "承諾", "許可", "동의", "수락", "허용", "قبول", "موافق",
];

/// Says that the content is withheld until the visitor decides.
#[rustfmt::skip]
pub const REQUIREMENT_PHRASES: &[&str] = &[
    "before you continue", "before continuing", "before you proceed", "before you can",
    "to continue", "to keep reading", "to read ", "to access this", "to access the",
    "to view this page", "to view this article", "to see this page", "to proceed", "must accept",
    "must agree", "need your consent", "consent required", "consent is required", "bevor sie",
    "bevor du", "um fortzufahren", "weiterlesen", "weiterzulesen", "mit werbung",
    "avant de continuer", "avant d'accéder", "pour continuer", "pour accéder", "antes de continuar",
    "antes de ir", "para continuar", "para seguir", "para acceder", "prima di continuare",
    "per continuare", "voordat je", "voordat u", "om verder te", "innan du fortsätter",
    "zanim przejdziesz", "aby kontynuować", "devam etmeden", "прежде чем", "чтобы продолжить",
    "继续之前", "繼續之前", "続行する", "進む前に", "계속하기 전에", "계속하려면",
];

/// In the headline of a document about cookies, which may have controls of its own.
#[rustfmt::skip]
pub const POLICY_PHRASES: &[&str] = &[
    "policy", "statement", "declaration", "about cookies", "cookie-richtlinie", "cookierichtlinie",
    "datenschutzerklärung", "politique", "política", "informativa", "cookiebeleid",
    "cookieverklaring", "polityka", "политика", "政策", "ポリシー", "정책",
];
