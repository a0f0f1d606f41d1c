// The few places where PostgreSQL reads a statement otherwise than the tokenizer does.

/** Words are matched so that nothing is found inside one. A comment may hold another. */
export const POSTGRES_PIECES = new RegExp(
  [
    /[Ee]'(?:[^'\\]+|\\.?|'')*'?/,
    /[A-Za-z_\x80-\xff][\w$\x80-\xff]*/,
    /'(?:[^']+|'')*'?/,
    /"(?:[^"]+|"")*"?/,
    /--[^\n]*/,
    /\/\*(?:[^/*]+|\/\*.*?(?:\*\/|$)|\/|\*(?!\/))*(?:\*\/)?/,
    /\$(?<tag>[A-Za-z_]\w{0,62}|)\$.*?(?:\$\k<tag>\$|$)/,
    /\$\d+|#(?:[>#]|-(?!-))?/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gs',
);

/** The same statement to PostgreSQL, in a spelling that the tokenizer reads as it does. Most come back as they were. */
export const respelt = (sql: string): string =>
  sql.replace(POSTGRES_PIECES, (piece) => {
    const first = piece[0];
    if (first === '-') return piece.replace(/^--(?=\S)/, '-- ');
    if (first === '#') return piece === '#>' ? piece : `${piece}\n`;
    if (first === '/') return piece.includes('/*', 2) ? `/* ${piece.replace(/[/*]/g, '')} */` : piece;
    const escapesItsQuote =
      (first === "'" || first === '"') && piece.replaceAll('\\\\', '').includes(`\\${first}`);
    return escapesItsQuote ? ` ${first === "'" ? 'E' : 'U&'}${piece.replaceAll('\\', '\\\\')}` : piece;
  });
