// What a logged connection has set up for itself that changes which rows its statements mean. None of it is replayed.

import type { Dialect } from '../../base/sql/dialects.ts';
import type { Fingerprinted } from './fingerprint.ts';

/** A name with a dot is the application's own, as row-level security reads. */
const SETTINGS: Record<Dialect, RegExp> = {
  mysql: /^foreign_key_checks$/,
  postgres: /^(role|authorization|search_path|schema|session_replication_role|\w+\.\w+)$/,
};
const USUAL_VALUE = /^(default|none|origin|on|1|(\$user,)?public|)$/;
const SET = /^\s*set\s+(?:(local)\s+|session\s+|@@(?:session\.)?)?([\w.]+)\s*(?::?=|to\b)?(.*)/is;
const SET_CONFIG = /set_config\s*\(\s*'([\w.]+)'\s*,(.*?),\s*'?(\w+)'?\s*\)/gis;
const TEMPORARY =
  /^create (?:or replace |global |local )?temp(?:orary)? (?:table|view) (?:if not exists )?(?:\S+ \. )?(\S+)/;

export class SessionState {
  /** True for one that ends with its transaction. */
  private readonly settings = new Map<string, boolean>();
  private readonly temporaryTables = new Set<string>();

  get hasSettings(): boolean {
    return this.settings.size > 0;
  }

  note(sql: string, { fingerprint }: Fingerprinted, dialect: Dialect): void {
    const temporary = TEMPORARY.exec(fingerprint)?.[1];
    if (temporary) this.temporaryTables.add(temporary);
    if (/^(discard|reset) all\b/.test(fingerprint)) this.settings.clear();
    const reset = /^reset (?:session )?(.+)/.exec(fingerprint)?.[1];
    if (reset) this.settings.delete(reset.replaceAll(' ', ''));
    const text = sql.replace(/^(\s*\/\*.*?\*\/)+|`/gs, '');
    const [, local, name, value = ''] = SET.exec(text) ?? [];
    if (name) this.set(name, value, Boolean(local), dialect);
    for (const [, setting = '', given = '', isLocal = ''] of text.matchAll(SET_CONFIG))
      this.set(setting, given, /^t/i.test(isLocal), dialect);
  }

  endTransaction(): void {
    for (const [name, isLocal] of this.settings) if (isLocal) this.settings.delete(name);
  }

  /** On the target, that name would mean no table, or a lasting one. */
  usesTemporaryTable({ fingerprint }: Fingerprinted): boolean {
    return (
      this.temporaryTables.size > 0 && fingerprint.split(' ').some((word) => this.temporaryTables.has(word))
    );
  }

  private set(typed: string, value: string, isLocal: boolean, dialect: Dialect): void {
    const name = typed.toLowerCase();
    if (!SETTINGS[dialect].test(name)) return;
    const plain = value.toLowerCase().replace(/[\s'";]/g, '');
    const isUsual = name.includes('.') ? ['', 'default'].includes(plain) : USUAL_VALUE.test(plain);
    if (!isUsual) this.settings.set(name, isLocal && this.settings.get(name) !== false);
    else if (!isLocal) this.settings.delete(name);
  }
}
