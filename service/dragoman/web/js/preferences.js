// Choices that outlast a visit. Never the user's text. A browser may forbid storage altogether.

export function recall(name) {
  try {
    return sessionStorage.getItem(`dragoman.${name}`) ?? localStorage.getItem(`dragoman.${name}`);
  } catch {
    return null;
  }
}

/** Unless it is `lasting`, the value goes with the tab. An empty one is forgotten. */
export function remember(name, value, { lasting = true } = {}) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(`dragoman.${name}`);
    if (value) (lasting ? localStorage : sessionStorage).setItem(`dragoman.${name}`, value);
  } catch {
    // The choice then holds until the page is left.
  }
}
