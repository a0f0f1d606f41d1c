// What the groups of commands share.

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const JSON_FLAG = ['--json', 'print JSON'] as const;

/** Gives the exit code. Commander passes it the command's arguments, then its options. */
type Action = (...args: never[]) => Promise<number>;

/** A command's code loads only when it runs, so that --help is quick. */
export const lazily =
  <Name extends string>(load: () => Promise<Record<NoInfer<Name>, Action>>, name: Name) =>
  async (...args: unknown[]): Promise<void> => {
    process.exitCode = await (await load())[name](...(args as never[]));
  };
