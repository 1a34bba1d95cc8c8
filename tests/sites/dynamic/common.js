globalThis.markup = (story) =>
  `<h1>${story.title}</h1>${story.paragraphs.map((text) => `<p>${text}</p>`).join("")}`;
globalThis.show = (story) => (document.getElementById("app").innerHTML = globalThis.markup(story));
globalThis.load = (query) => fetch(`/dynamic/story.json?${query}`).then((answer) => answer.json());
