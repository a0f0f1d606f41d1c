import { InputError, type Path } from '../../base/input/fields.ts';
import { excerpt } from '../../base/text/format.ts';

/** Where something stands in a workload's options: in words for a message, and as a path that finds its line. */
export class Place {
  constructor(
    readonly words: string,
    readonly path: Path,
  ) {}

  at(...keys: Path): Place {
    return new Place(this.words, [...this.path, ...keys]);
  }

  /** A part of it that has a name of its own. */
  part(words: string, ...keys: Path): Place {
    return new Place(`${this.words}, ${words}`, [...this.path, ...keys]);
  }

  quoting(text: string): Place {
    return new Place(`${this.words} ("${excerpt(text)}")`, this.path);
  }

  refuse(problem: string): never {
    throw new InputError(`${this.words} ${problem}`.trim(), this.path);
  }
}
