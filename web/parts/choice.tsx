import { useId } from 'preact/hooks';

interface Props {
  label: string;
  options: string[];
  chosen: number;
  onChoose(index: number): void;
}

/** Shows nothing where there is nothing to choose. */
export function Choice({ label, options, chosen, onChoose }: Props) {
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
