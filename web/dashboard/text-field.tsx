import { useId } from 'preact/hooks';

interface Props {
  label: string;
  value: string;
  onInput(value: string): void;
  placeholder?: string;
  isSecret?: boolean;
}

export function TextField({ label, value, onInput, placeholder, isSecret }: Props) {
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
