// The team's mail, or the part of it that has some words, as one run without holes from the newest back.
//
// An overview brings only the latest messages. Whatever lies before them, or came between two overviews, is fetched.

/** @import { Message } from "./overview.js" */
import { historyPage, reasonOf } from "./api.js";
import { latest } from "./overview.js";
import { label, textsOf } from "./words.js";

const FETCHED_AT_ONCE = 50;
/** After more new mail than this, the timeline starts anew, and the rest is under "Older messages" again. */
const MOST_CAUGHT_UP = 2000;
const PAUSE_AFTER_FAILURE_MS = 2000;

export class Timeline {
  /** Newest first. @type {Message[]} */
  messages = [];
  hasOlder = false;
  isBusy = false;
  problem = "";

  /** Where the history goes on after `messages`, if a fetch has told. @type {string | null} */
  #next = null;
  /** The id of the newest message that has been looked at, with the words or without. @type {string | undefined} */
  #newestSeen;
  #isStarted = false;
  #wantsOlder = false;
  #hasFetchedOlder = false;
  #isEnded = false;
  #onChange;

  /** @param {string} words With none, every message is listed. @param {() => void} onChange Runs after a fetch. */
  constructor(words, onChange) {
    this.words = words;
    this.#onChange = onChange;
  }

  /** Stops fetching. */
  end() {
    this.#isEnded = true;
  }

  /** Takes in the latest overview. @param {boolean} isBeingRead Whether the person has scrolled into the list. */
  update(isBeingRead) {
    if (this.isBusy) return;

    const { messages, messageCount } = latest();
    const isAllThereIs = messageCount <= messages.length;
    const needsOnlyTheLatest = !this.words && !isBeingRead && !this.#hasFetchedOlder;
    if (needsOnlyTheLatest) {
      this.messages = messages.toReversed();
      this.hasOlder = !isAllThereIs;
      this.#next = null;
      this.#newestSeen = messages.at(-1)?.id;
      this.#isStarted = true;
      return;
    }

    const seenAt = messages.findLastIndex(({ id }) => id === this.#newestSeen);
    const fresh = messages.slice(seenAt + 1);
    const hasHole = seenAt < 0 && !isAllThereIs;
    // The words may be in the part that was cut off.
    const isUndecided = fresh.some((message) => message.isAbridged && !this.#matches(message));
    if (!this.#isStarted || hasHole || isUndecided) {
      this.#fetch(() => this.#catchUp());
      return;
    }

    const known = this.#ids();
    const added = fresh.filter((message) => !known.has(message.id) && this.#matches(message));
    this.messages = [...added.toReversed(), ...this.messages];
    this.#newestSeen = messages.at(-1)?.id;
    if (this.#wantsOlder) this.#fetch(() => this.#goBack());
  }

  /** Has the next update fetch older messages. */
  askForOlder() {
    this.#wantsOlder = true;
    this.#hasFetchedOlder = true;
  }

  /** Tries until it has worked. @param {() => Promise<void>} walk */
  async #fetch(walk) {
    this.isBusy = true;
    while (!this.#isEnded) {
      try {
        await walk();
        break;
      } catch (error) {
        this.problem = `${reasonOf(error)} Trying again…`;
        this.#onChange();
        await new Promise((resolve) => setTimeout(resolve, PAUSE_AFTER_FAILURE_MS));
        this.problem = "";
      }
    }
    this.isBusy = false;
    this.#onChange();
  }

  /** Fetches from the newest message back to those that are listed. */
  async #catchUp() {
    const newest = latest().messages.at(-1)?.id;
    const known = this.#ids();
    const enough = known.size > 0 ? MOST_CAUGHT_UP : FETCHED_AT_ONCE;

    /** @type {Message[]} */
    const found = [];
    for await (const page of this.#pages(null)) {
      const metAt = page.messages.findIndex(({ id }) => known.has(id));
      if (metAt >= 0) {
        this.messages = [...found, ...page.messages.slice(0, metAt), ...this.messages];
        break;
      }

      found.push(...page.messages);
      if (page.next === null || found.length >= enough) {
        this.messages = found;
        this.#endAt(page.next);
        break;
      }
    }
    this.#newestSeen = newest;
    this.#isStarted = true;
  }

  /** Fetches what lies before the listed messages. */
  async #goBack() {
    const known = this.#ids();
    const enough = known.size + FETCHED_AT_ONCE;
    // With no place to go on from, the walk starts at the newest, which may be newer than any that is listed.
    let isPastNewer = this.#next !== null;

    for await (const page of this.#pages(this.#next)) {
      for (const message of page.messages) {
        if (known.has(message.id)) {
          isPastNewer = true;
        } else if (isPastNewer) {
          this.messages.push(message);
        }
      }
      if (isPastNewer || page.next === null) this.#endAt(page.next);
      if (this.messages.length >= enough) break;
    }
    this.#wantsOlder = false;
  }

  /** @param {string | null} before */
  async *#pages(before) {
    while (!this.#isEnded) {
      const page = await historyPage({ words: this.words }, before);
      if (page.damaged.length > 0) this.problem = "Some messages cannot be read. `clawteam doctor` names them.";
      yield page;

      if (page.next === null) return;
      before = page.next;
    }
  }

  /** @param {string | null} next */
  #endAt(next) {
    this.#next = next;
    this.hasOlder = next !== null;
  }

  #ids() {
    return new Set(this.messages.map(({ id }) => id));
  }

  /** By the same fields as the server's search. @param {Message} message */
  #matches(message) {
    const tag = message.type === "message" ? "" : label(message.type);
    const texts = textsOf(message).map(({ text }) => text);
    const searched = [message.fromLabel, message.toLabel, tag, ...texts].join("\n").toLowerCase();
    return this.words.split(/\s+/).every((word) => searched.includes(word.toLowerCase()));
  }
}
