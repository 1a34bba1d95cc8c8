fetch("story.json?ms=200")
  .then((answer) => answer.json())
  .then((story) => setTimeout(() => postMessage(story), 200));
