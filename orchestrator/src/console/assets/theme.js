// Light or dark: the system's choice, until the button is pressed.

import { button } from "./widgets.js";

const THEME = "abg-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
  const chosen = localStorage.getItem(THEME);
  return chosen ? chosen === "dark" : systemIsDark.matches;
}

export function themeButton() {
  const control = button("", "quiet", () => {
    localStorage.setItem(THEME, isDark() ? "light" : "dark");
    apply();
  });
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    control.textContent = isDark() ? "Light theme" : "Dark theme";
  };
  systemIsDark.onchange = apply;
  apply();
  return control;
}
