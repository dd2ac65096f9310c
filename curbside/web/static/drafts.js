// What is in a form outlasts a reload. Its text is kept with this entry of the browser's history. Chromium drops that
// if it holds a file, so files are kept in the browser's storage. They are patient data, so they are soon deleted.
const KEPT_FOR = 2 * 60 * 60 * 1000;

let retry;
export function saveText(state) {
  clearTimeout(retry);
  try {
    history.replaceState(state, "");
  } catch {
    retry = setTimeout(saveText, 2000, state);  // Browsers limit how often the history may be written.
  }
}

const finished = request => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

async function drafts() {
  const opening = indexedDB.open("curbside");
  opening.onupgradeneeded = () => opening.result.createObjectStore("drafts");
  return (await finished(opening)).transaction("drafts", "readwrite").objectStore("drafts");
}

// A draft's key is the time at which its form was opened.
export const newKey = () => Date.now();

// A browser may refuse to store them, and then the files are chosen again.
export const saveFiles = (key, files) => drafts().then(store => finished(store.put(files, key))).catch(() => {});

export const loadFiles = key => drafts().then(store => {
  store.delete(IDBKeyRange.upperBound(Date.now() - KEPT_FOR));
  return finished(store.get(key));
}).catch(() => undefined);
