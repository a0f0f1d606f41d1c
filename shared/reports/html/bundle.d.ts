// scripts/build-web.js writes bundle.js from web/report/main.tsx.
export const script: string;
export const style: string;
