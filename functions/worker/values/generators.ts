import type { Generator, Variables } from '../../../shared/workloads/plan.ts';
import { sampler } from './distributions.ts';
import type { Random } from './random.ts';

/** A Buffer holds generated ASCII that needs no escaping. It is refilled in place. */
export type Value = number | string | Buffer | null;

/** The values of one connection or loader. */
export interface Scope {
  random: Random;
  values: Value[];
  /** How often each sequence has been drawn from. */
  counters: number[];
  /** This scope's sequences give start + first, then step by `stride`, so that no two scopes collide. */
  first: number;
  stride: number;
}

export const createScope = (random: Random, first: number, stride: number): Scope => ({
  random,
  values: [],
  counters: [],
  first,
  stride,
});

/** Gives each variable a place in `Scope.values`. */
export class Slots {
  private readonly places = new Map<string, number>();

  of(name: string): number {
    if (!this.places.has(name)) this.places.set(name, this.places.size);
    return this.places.get(name) as number;
  }
}

export type Draw = (scope: Scope) => void;

export function compileDraws(variables: Variables, slots: Slots): Draw[] {
  return Object.entries(variables).map(([name, generator]) => compileDraw(generator, slots.of(name), slots));
}

function compileDraw(generator: Generator, slot: number, slots: Slots): Draw {
  switch (generator.type) {
    case 'int': {
      const { min } = generator;
      const sample = sampler(generator.distribution, generator.max - min + 1);
      return (scope) => {
        scope.values[slot] = min + sample(scope.random);
      };
    }
    case 'digits':
      return digits(generator.pattern, slot);
    case 'sequence':
      return (scope) => {
        const drawn = scope.counters[slot] ?? 0;
        scope.counters[slot] = drawn + 1;
        scope.values[slot] = generator.start + scope.first + drawn * scope.stride;
      };
    case 'offset': {
      const source = slots.of(generator.of);
      return ({ values }) => {
        values[slot] = (values[source] as number) + generator.by;
      };
    }
  }
}

const HASH = 0x23;
const ZERO = 0x30;

function digits(pattern: string, slot: number): Draw {
  const template = Buffer.from(pattern, 'latin1');
  return ({ values, random }) => {
    const held = values[slot];
    const text =
      held instanceof Buffer && held.length === template.length ? held : Buffer.alloc(template.length);
    let pool = 0;
    let left = 0;
    for (let at = 0; at < template.length; at++) {
      if (template[at] !== HASH) {
        text[at] = template[at] as number;
        continue;
      }
      // Six digits a draw: few enough that the remainder's bias is under 0.03%.
      if (left === 0) {
        pool = random.uint32() % 1_000_000;
        left = 6;
      }
      const rest = (pool / 10) | 0;
      text[at] = ZERO + pool - rest * 10;
      pool = rest;
      left--;
    }
    values[slot] = text;
  };
}
