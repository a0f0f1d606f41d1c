// What was typed outlives the page. A tab has its own drafts, and a new tab starts from the latest of any.

const itemOf = (name: string): string => `dbswarm-draft ${location.pathname} ${name}`;

export const draftOf = (name: string): string | null =>
  sessionStorage.getItem(itemOf(name)) ?? localStorage.getItem(itemOf(name));

/** Null drops it. Gives false if the browser has no room. */
export function keepDraft(name: string, text: string | null): boolean {
  try {
    for (const storage of [sessionStorage, localStorage]) {
      if (text === null) storage.removeItem(itemOf(name));
      else storage.setItem(itemOf(name), text);
    }
    return true;
  } catch {
    return false;
  }
}
