fetch("/challenge-walls/pass").then(() => location.reload());
