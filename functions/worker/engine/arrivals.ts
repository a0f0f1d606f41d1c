import { Random } from '../values/random.ts';

/** Past this many, the arrivals that were never sent are recorded in groups. */
const MAX_UNSENT_ROWS = 100_000;

/**
 * The schedule of a worker's arrivals under a rate. Each second gets exactly its share, at independent
 * uniform times: a Poisson process given its count, so arrivals bunch as real ones do, yet the offered
 * load is the same in every trial. Only the next arrival is held, so a backlog takes no memory.
 */
export class Arrivals {
  /** In milliseconds from the start of the window. */
  nextMs = 0;
  private second = 0;
  private left = 0;
  private fraction = 0;
  private readonly random: Random;

  /** `phase`, from 0 to 1, staggers the workers' rounding when the rate is not whole. */
  constructor(
    private readonly perSecond: number,
    private readonly phase: number,
    ...labels: (string | number)[]
  ) {
    this.random = new Random('arrivals', ...labels);
  }

  /** Drops any backlog, and goes on from the first arrival at or after `fromMs`. */
  seek(fromMs: number): void {
    this.second = Math.floor(fromMs / 1000) - 1;
    this.left = 0;
    do this.advance();
    while (this.nextMs < fromMs);
  }

  advance(): void {
    while (this.left === 0) {
      this.left = this.countIn(++this.second);
      this.fraction = 0;
    }
    // The least of the uniform draws that are left.
    this.fraction += (1 - this.fraction) * (1 - this.random.uniform() ** (1 / this.left--));
    this.nextMs = (this.second + this.fraction) * 1000;
  }

  /** Reports every arrival still due before `untilMs`. The counts are exact, and grouped times nearly so. */
  drain(untilMs: number, visit: (dueMs: number, count: number) => void): void {
    const groupsPerSecond = Math.ceil(MAX_UNSENT_ROWS / Math.max(1, untilMs / 1000 - this.second));
    while (this.nextMs < untilMs) {
      visit(this.nextMs, 1);
      if (this.left > groupsPerSecond) {
        const secondEndMs = (this.second + 1) * 1000;
        const spanMs = Math.min(secondEndMs, untilMs) - this.nextMs;
        const count = Math.round((this.left * spanMs) / (secondEndMs - this.nextMs));
        for (let group = 0; group < groupsPerSecond; group++) {
          const size =
            Math.floor((count * (group + 1)) / groupsPerSecond) -
            Math.floor((count * group) / groupsPerSecond);
          if (size) visit(this.nextMs + (spanMs * (group + 0.5)) / groupsPerSecond, size);
        }
        this.left = 0;
      }
      this.advance();
    }
  }

  private countIn(second: number): number {
    const { perSecond, phase } = this;
    return Math.floor(perSecond * (second + 1) + phase) - Math.floor(perSecond * second + phase);
  }
}
