import { useId } from 'preact/hooks';

interface ChoiceProps {
  label: string;
  options: string[];
  chosen: number;
  onChoose(index: number): void;
}

/** Shows nothing where there is nothing to choose. */
export function Choice({ label, options, chosen, onChoose }: ChoiceProps) {
  const id = useId();
  if (options.length < 2) return null;
  return (
    <span class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        value={String(chosen)}
        onChange={({ currentTarget }) => onChoose(Number(currentTarget.value))}
      >
        {options.map((option, index) => (
          <option key={index} value={String(index)}>
            {option}
          </option>
        ))}
      </select>
    </span>
  );
}

interface TextProps {
  label: string;
  value: string;
  onInput(value: string): void;
  placeholder?: string;
  isSecret?: boolean;
}

export function TextField({ label, value, onInput, placeholder, isSecret }: TextProps) {
  const id = useId();
  return (
    <span class="field">
      <label for={id}>{label}</label>
      <input
        {...{ id, value, placeholder }}
        {...(isSecret ? { type: 'password' } : { type: 'text' })}
        spellcheck={false}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
      />
    </span>
  );
}
