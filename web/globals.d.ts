declare module '*.css';

/** The text of each file in examples/, by name. scripts/build-web.js fills it in. */
declare const EXAMPLES: Record<string, string>;
