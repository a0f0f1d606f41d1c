// A plan made ready for the timed loop: names become numbers, and generators become functions.
import type { Plan, PlanStep } from '../../../shared/workloads/plan.ts';
import { toTemplate } from '../../../shared/workloads/sql-text.ts';
import { compileDraws, type Draw, type Scope, Slots } from '../values/generators.ts';

export interface Statement {
  /** Its place in `Program.statements`. */
  index: number;
  /** The text around the variables. */
  parts: string[];
  slots: number[];
  prepared: boolean;
}

export interface ProgramStep {
  draws: Draw[];
  statements: Statement[];
  /** The slot that chooses among `statements`, or -1. */
  pick: number;
}

export interface ProgramOperation {
  index: number;
  name: string;
  /** The sum of the weights up to and including its own, as a share of all. */
  threshold: number;
  steps: ProgramStep[];
}

export interface Program {
  statements: Statement[];
  operations: ProgramOperation[];
}

export function compile(plan: Plan): Program {
  const slots = new Slots();
  const statements = new Map<string, Statement>();
  const statementFor = (sql: string): Statement => {
    const known = statements.get(sql);
    if (known) return known;
    const { parts, names } = toTemplate(sql);
    const statement = {
      index: statements.size,
      parts,
      slots: names.map((name) => slots.of(name)),
      prepared: plan.prepared,
    };
    statements.set(sql, statement);
    return statement;
  };
  const compileStep = (step: PlanStep): ProgramStep => ({
    draws: compileDraws(step.draw ?? {}, slots),
    statements: step.sql.map(statementFor),
    pick: step.pick === undefined ? -1 : slots.of(step.pick),
  });

  const totalWeight = plan.operations.reduce((sum, { weight }) => sum + weight, 0);
  let weightSoFar = 0;
  const operations = plan.operations.map(({ name, weight, steps }, index) => {
    weightSoFar += weight;
    return { index, name, threshold: weightSoFar / totalWeight, steps: steps.map(compileStep) };
  });
  return { statements: [...statements.values()], operations };
}

export function chooseOperation({ operations }: Program, scope: Scope): ProgramOperation {
  let index = 0;
  if (operations.length > 1) {
    const draw = scope.random.uniform();
    while (draw >= (operations[index] as ProgramOperation).threshold) index++;
  }
  return operations[index] as ProgramOperation;
}

/** Draws a step's values into the scope, and gives the statement to send with them. */
export function drawStep({ draws, statements, pick }: ProgramStep, scope: Scope): Statement {
  for (let at = 0; at < draws.length; at++) (draws[at] as Draw)(scope);
  return statements[pick < 0 ? 0 : (scope.values[pick] as number) - 1] as Statement;
}
