// A spreadsheet writes a number as its user's country does, and SQL would read 12,50 as a list and 1.250 as a fraction.

/** 12,50, 1,5E+11, 1.234,50, 1,234 and 1,23,456.78. */
const WITH_COMMA = /^[-+]?(\d+,\d+(e[-+]?\d+)?|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(,\d{2,3})*,\d{3}(\.\d+)?)$/i;
/** No list of ids has a leading zero, and one of measures has a point in each. */
const UNLIKE_A_LIST = /,0\d|\./;
const WITH_THOUSANDS_POINT = /^[-+]?[1-9]\d{0,2}\.\d{3}$/;
const WITH_DECIMAL_POINT = /^[-+]?\d*\.\d+$/;

export const hasDecimalComma = (cell: string): boolean => WITH_COMMA.test(cell);

export interface AmbiguousNumber {
  row: number;
  /** It completes "column price ...", and quotes nothing from the file. */
  problem: string;
}

/** Watches one column of SQL literals. */
export class LocalNumbers {
  private withComma: number | undefined;
  private withPoint: number | undefined;
  private hasDecimalPoints = false;

  constructor(private readonly delimiter: string) {}

  add(cell: string, row: number): void {
    // Captured files have commas between their columns, and lists as the log wrote them, such as 4,8.
    const hasCommas = this.delimiter === ',';
    if (WITH_COMMA.test(cell) && (!hasCommas || UNLIKE_A_LIST.test(cell))) this.withComma ??= row;
    if (this.delimiter !== ';') return;
    if (WITH_THOUSANDS_POINT.test(cell)) this.withPoint ??= row;
    else this.hasDecimalPoints ||= WITH_DECIMAL_POINT.test(cell);
  }

  ambiguous(): AmbiguousNumber | undefined {
    if (this.withComma !== undefined)
      return {
        row: this.withComma,
        problem:
          'has a comma between digits, so it could be one number or a list. Write a number with a decimal point and no thousands separator, or a list with a space after each comma',
      };
    if (this.withPoint === undefined || this.hasDecimalPoints) return undefined;
    return {
      row: this.withPoint,
      problem:
        'has a point before three digits, which in a file with semicolons could mark thousands. Take the point out, or for a fraction add a zero at the end',
    };
  }
}
