// scripts/build-web.js writes bundle.js from web/dashboard/main.tsx.
export const script: string;
export const style: string;
