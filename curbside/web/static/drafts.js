// A form's files, kept in the browser so that they outlast a reload. Chromium drops a history entry's state if it
// holds a file, so they cannot lie there with the text. They are patient data, so they are soon deleted.
const KEPT_FOR = 2 * 60 * 60 * 1000;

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
