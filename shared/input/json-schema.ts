import * as z from 'zod';

/** JSON Schema for what a client may send (`input`) or will get (`output`). */
export function toJsonSchema(schema: z.ZodType, io: 'input' | 'output'): Record<string, unknown> {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override: ({ jsonSchema }) => {
      // Results gain fields between releases, so a client must not refuse unknown ones.
      if (io === 'output' && jsonSchema.additionalProperties === false)
        delete jsonSchema.additionalProperties;
      if (jsonSchema.takesText) {
        const { takesText: _flag, ...long } = jsonSchema;
        for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
        jsonSchema.anyOf = [{ type: 'string' }, long];
      }
      if (!jsonSchema.takesLoneItem) return;
      const { type, items, minItems, maxItems } = jsonSchema;
      for (const key of ['takesLoneItem', 'type', 'items', 'minItems', 'maxItems']) delete jsonSchema[key];
      if (items)
        jsonSchema.anyOf = [{ type, items, minItems, maxItems }, items as z.core.JSONSchema.JSONSchema];
    },
  });
  return json;
}
